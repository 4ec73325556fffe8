"""Fine-tuning folders against TRL and transformers. One file, since importing them is slow."""

import random

import pytest
from conversation_data import marked_shards, prepared_rows, random_rows, turn
from loader_data import write_megatron
from loader_oracle import Untrained
from prepared import manifest_of

import tokenmill
from tokenmill import Loader

pytestmark = pytest.mark.usefixtures("cache")

LENGTHS = {
    "uniform": lambda rng: rng.randint(1, 900),
    "short with a long tail": lambda rng: min(900, 1 + int(rng.lognormvariate(4.5, 1))),
    "short and long": lambda rng: rng.choice([rng.randint(1, 60), rng.randint(500, 900)]),
    "about a third of a row": lambda rng: rng.randint(220, 340),
}


@pytest.fixture(autouse=True)
def offline(tmp_path, monkeypatch):
    """Whether or not another test has imported these already."""
    import datasets
    import huggingface_hub

    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "datasets")
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    import torch
    from transformers import LlamaConfig, LlamaForCausalLM

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    # With large weights, attending to another conversation changes the loss plainly.
    config = LlamaConfig(vocab_size=257, num_attention_heads=2, initializer_range=0.5, **sizes)
    yield LlamaForCausalLM(config)
    torch.set_num_threads(threads)


def labels_of(conversation):
    return [-100 if isinstance(token, Untrained) else token for token in conversation]


def documents_in(out):
    return [document for shard in marked_shards(out) for document in shard]


def one_step(tmp_path, rows):
    """Prepares "out" as Parquet. Gives the same documents from a flat folder, and settings."""
    prepared_rows(tmp_path / "out", rows, format="parquet")
    settings = {"max_steps": 1, "per_device_train_batch_size": len(rows), "learning_rate": 0.01}
    settings |= {"use_cpu": True, "bf16": False}
    settings |= {"report_to": "none", "save_strategy": "no"}
    return documents_in(prepared_rows(tmp_path / "flat", rows)), settings


def tokenizer_in(folder):
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast.from_pretrained(folder, eos_token="<|endoftext|>")


def trained_rows(trainer):
    """Trains, and gives the ids and labels that reached the model, less the padding."""
    rows = []

    def note(_model, _arguments, given):
        for ids, labels, real in zip(
            given["input_ids"], given["labels"], given["attention_mask"].bool(), strict=True
        ):
            assert (labels[~real] == -100).all()
            rows.append((ids[real].tolist(), labels[real].tolist()))

    trainer.model.register_forward_pre_hook(note, with_kwargs=True)
    before = [weights.detach().clone() for weights in trainer.model.parameters()]
    assert 0 < trainer.train().training_loss < 100
    assert not any(map(lambda a, b: a.equal(b), before, trainer.model.parameters()))
    return rows


def test_sft_trainer_takes_a_step_on_our_parquet(tmp_path, model):
    # The last is longer than TRL's default max_length.
    rows = [
        *random_rows("sft", 3),
        {"messages": [turn("user", "a" * 1100), turn("assistant", "B")]},
    ]
    conversations, settings = one_step(tmp_path, rows)
    tokenizer = tokenizer_in("out")

    # As in docs/finetune.md.
    from datasets import load_dataset
    from trl import SFTConfig, SFTTrainer

    data = load_dataset("parquet", data_files="out/train/*.parquet", split="train")
    config = SFTConfig(max_length=None, **settings)
    trainer = SFTTrainer(model, args=config, train_dataset=data, processing_class=tokenizer)

    assert sorted(trained_rows(trainer)) == sorted((ids, labels_of(ids)) for ids in conversations)


def test_dpo_trainer_takes_a_step_on_our_parquet(tmp_path, model):
    pairs, settings = one_step(tmp_path, random_rows("dpo", 4))
    tokenizer = tokenizer_in("out")
    model.save_pretrained("model")
    model = "model"

    # As in docs/finetune.md.
    from datasets import load_dataset
    from trl import DPOConfig, DPOTrainer

    class PreparedDPOTrainer(DPOTrainer):
        def _prepare_dataset(self, dataset, *args, **kwargs):
            return dataset

    data = load_dataset("parquet", data_files="out/train/*.parquet", split="train")
    config = DPOConfig(max_length=None, **settings)
    trainer = PreparedDPOTrainer(model, args=config, train_dataset=data, processing_class=tokenizer)

    def with_labels(ids):
        """TRL trains all that follows the prompt, so also the newline after the end of the turn."""
        prompt = [isinstance(token, Untrained) for token in ids].index(False)
        return ids, [-100] * prompt + ids[prompt:]

    rows = trained_rows(trainer)
    expected = [tuple(map(with_labels, pair)) for pair in pairs]
    assert sorted(zip(rows[:4], rows[4:], strict=True)) == sorted(expected)


def loss_alone(model, conversation):
    """Summed over its trained tokens."""
    import torch

    ids, labels = torch.tensor([conversation]), torch.tensor([labels_of(conversation)])
    return model(ids, labels=labels).loss.item() * (labels != -100).sum().item()


@pytest.mark.parametrize("packing", ["best_fit", "pad"])
def test_packed_loss_equals_unpacked_loss(tmp_path, model, packing):
    data = prepared_rows(tmp_path / "data", random_rows("sft", 9, longest=20))
    expected = sum(loss_alone(model, conversation) for conversation in documents_in(data))

    def total(without=None, **options):
        loss = 0
        for batch in Loader(
            data, 320, 2, packing=packing, drop_last=False, return_tensors="pt", **options
        ):
            batch.pop(without, None)
            if options:
                batch["shift_labels"] = batch["labels"]
            loss += model(**batch, use_cache=False, num_items_in_batch=1).loss.item()
        return loss

    assert total() == pytest.approx(expected, rel=1e-5)
    assert total(shift_labels=True) == pytest.approx(expected, rel=1e-5)
    assert (total(without="position_ids") == pytest.approx(expected, rel=1e-4)) == (
        packing == "pad"
    )


@pytest.mark.parametrize("packing", ["best_fit", "pad"])
def test_packed_pairs_have_their_unpacked_log_probabilities(tmp_path, model, packing):
    import torch

    data = prepared_rows(tmp_path / "data", random_rows("dpo", 9, longest=20))
    found = []
    for batch in Loader(
        data, 320, 2, packing=packing, shift_labels=True, drop_last=False, return_tensors="pt"
    ):
        # As in docs/loader.md.
        labels = batch.pop("labels").flatten()
        logits = model(**batch, use_cache=False).logits.flatten(0, 1)
        losses = torch.nn.functional.cross_entropy(logits, labels, reduction="none")
        owner = (batch["position_ids"].flatten() == 0).cumsum(0)
        sums = losses.new_zeros(owner[-1] + 1).index_add(0, owner, -losses)
        chosen, rejected = sums[owner[labels != -100].unique()].chunk(2)

        found += zip(chosen.tolist(), rejected.tolist(), strict=True)
    expected = [[-loss_alone(model, side) for side in pair] for pair in documents_in(data)]
    assert sorted(found) == [pytest.approx(pair, rel=1e-4) for pair in sorted(expected)]


@pytest.mark.parametrize("distribution", LENGTHS)
def test_best_fit_wastes_no_more_than_trl(tmp_path, distribution):
    import datasets
    import pyarrow as pa
    from trl import pack_dataset

    rng = random.Random(0)
    answers = ["A" * LENGTHS[distribution](rng) for _ in range(2500)]
    rows = [{"messages": [turn("user", "a"), turn("assistant", answer)]} for answer in answers]
    data = prepared_rows(tmp_path / "data", rows, shard_size=50_000)
    assert len(manifest_of(data)["shards"]) > 10
    documents = list(tokenmill.Dataset(data))
    table = datasets.Dataset(pa.table({"input_ids": documents}))
    # TRL packs 1,000 rows at a time, unless it is told otherwise.
    by_default, at_once = (
        len(pack_dataset(table, 1024, "bfd", map_kwargs))
        for map_kwargs in ({}, {"batch_size": None})
    )
    loader = Loader(data, 1024, 1)
    assert not loader.plan().warnings
    assert len(loader) <= min(by_default, at_once)
    # Text is packed within each shard.
    text = write_megatron(tmp_path / "text", [document.tolist() for document in documents])
    assert len(Loader(text, 1024, 1, packing="best_fit")) <= at_once
