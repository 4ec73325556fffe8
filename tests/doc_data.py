"""Small stand-ins for the files, tokenizers and models that the pages name."""

import itertools
import json
import random
import subprocess

import pyarrow as pa
import pyarrow.parquet as pq
import tokenizers
import xxhash
import zstandard
from chats import chat, lines_of
from cleaned import ENGLISH
from prepared import write

import tokenmill

SWEDISH = (
    "Kvarnen står vid älven, och mjölnaren maler säden som bönderna kommer med till honom varje "
    "höst. När vattnet är högt snurrar hjulet hela natten och det är inte lätt att sova."
)
DOMAINS = ["Github", "Wikipedia (en)", "Pile-CC"]
CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
CHAT_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
# Each one's EOS and chat template.
HUB = {
    "gpt2": ("<|endoftext|>", None),
    "openai-community/gpt2": ("<|endoftext|>", None),
    CHAT_MODEL: ("<|im_end|>", CHAT_TEMPLATE),
}
SPECIAL_TOKENS = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
VOCAB_SIZE = 320


def sentence(rng, language=ENGLISH):
    words = language.lower().replace(",", "").replace(".", "").split()
    return " ".join(rng.sample(words, 14)).capitalize() + "."


def prose(rng, language=ENGLISH):
    """Passes the quality filters."""
    return "\n".join(sentence(rng, language) for _ in range(8))


def held_out(text):
    """A variant that goes to `val` under any --val-fraction from 0.01%."""
    variants = (f"{text} It is number {number}." for number in itertools.count())
    return next(v for v in variants if xxhash.xxh3_64_intdigest(v.encode()) < 2**64 // 10_000)


def documents(rng):
    texts = [prose(rng) for _ in range(240)] + [held_out(prose(rng)) for _ in DOMAINS * 2]
    texts += [texts[0], "Too short.", *(prose(rng, SWEDISH) for _ in range(10))]
    return [
        {
            "text": text,
            "id": f"doc-{n}",
            "url": f"https://site{n % 9}.example/{n}",
            "meta": {"score": n % 6, "pile_set_name": DOMAINS[n % len(DOMAINS)]},
        }
        for n, text in enumerate(texts)
    ]


def write_inputs(folder):
    rng = random.Random(0)
    rows = documents(rng)
    half = len(rows) // 2
    for name in ["corpus", "crawl", "pile"]:
        write(folder / name / "00.jsonl.zst", zstandard.compress(lines_of(rows[:half])))
        write(folder / name / "01.jsonl.zst", zstandard.compress(lines_of(rows[half:])))
    for name in ["corpus.jsonl", "six-domains.jsonl"]:
        write(folder / name, lines_of(rows))
    write(folder / "c4.jsonl.zst", zstandard.compress(lines_of(rows[:9])))
    for name in ["my.txt", "wiki.test.raw", "wikitext2-raw.test.txt", "ptb.test.txt"]:
        write(folder / name, prose(rng).encode())

    turns = [(sentence(rng), prose(rng), prose(rng)) for _ in range(100)]
    conversations = [
        {"conversations": [{"from": "human", "value": question}, {"from": "gpt", "value": answer}]}
        for question, answer, _ in turns
    ]
    write(folder / "sharegpt.json", json.dumps(conversations).encode())
    pairs = [
        {"chosen": chat("ua", question, better), "rejected": chat("ua", question, worse)}
        for question, better, worse in turns[:10]
    ]
    write(folder / "preferences.jsonl", lines_of(pairs))

    questions = [{"question": row["text"][:100]} for row in rows[:4]]
    write(folder / "evals/gsm8k/test.jsonl", lines_of(questions[:2]))
    (folder / "evals/mmlu").mkdir()
    pq.write_table(pa.Table.from_pylist(questions[2:]), folder / "evals/mmlu/test.parquet")
    for name in ["ut1/adult/domains", "lists/domains.txt"]:
        write(folder / name, b"site1.example\n")
    write(folder / "ut1/adult/urls", b"site2.example/2\n")
    (folder / "sets").mkdir()

    write_classifier(folder / "quality.bin", "hq", "lq", rng)
    write_classifier(folder / "lid.176.bin", "en", "sv", rng)
    write_tokenizer(folder / "my-tokenizer", *HUB[CHAT_MODEL])
    write(folder / "small-tokenizer.json", (folder / "my-tokenizer/tokenizer.json").read_bytes())


def write_classifier(path, english, swedish, rng):
    labels = [(english, ENGLISH), (swedish, SWEDISH)] * 200
    lines = "".join(f"__label__{label} {sentence(rng, language)}\n" for label, language in labels)
    data = write(path.with_suffix(".txt"), lines.encode())
    options = ["-input", data, "-output", path.with_suffix(""), "-thread", "1", "-dim", "4"]
    subprocess.run(["fasttext", "supervised", *options, "-lr", "1", "-verbose", "0"], check=True)


def write_tokenizer(folder, eos, template):
    tokenizer = tokenizers.ByteLevelBPETokenizer()
    tokenizer.train_from_iterator(
        [ENGLISH], VOCAB_SIZE, 1, show_progress=False, special_tokens=SPECIAL_TOKENS
    )
    config = {"tokenizer_class": "PreTrainedTokenizerFast", "eos_token": eos, "pad_token": eos}
    config |= {"chat_template": template} if template else {}
    write(folder / "tokenizer.json", tokenizer.to_str().encode())
    write(folder / "tokenizer_config.json", json.dumps(config).encode())


def write_hub_cache(folder):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1}
    model = LlamaForCausalLM(LlamaConfig(vocab_size=VOCAB_SIZE, num_attention_heads=1, **sizes))
    commit = "0" * 40
    for name, (eos, template) in HUB.items():
        repository = folder / f"models--{name.replace('/', '--')}"
        write(repository / "refs/main", commit.encode())
        write_tokenizer(repository / "snapshots" / commit, eos, template)
        model.save_pretrained(repository / "snapshots" / commit)


def prepare_folder(name):
    """In the current folder, from the inputs there."""
    chats = {"chats": "sharegpt.json", "rare": "sharegpt.json", "pairs": "preferences.jsonl"}
    if name in chats:
        tokenmill.prepare(chats[name], name, tokenizer=CHAT_MODEL)
    else:
        tokenmill.prepare("corpus", name, tokenizer="gpt2")
