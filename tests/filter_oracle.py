"""datatrove's filters, giving verdicts as filter_verdicts.py does."""

import json
from functools import cache
from itertools import accumulate, pairwise

import zstandard
from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.utils.word_tokenizers import WordTokenizer, load_word_tokenizer
from filter_verdicts import Dropped

from tokenmill import _native

SAMPLES = {"C4": "c4.jsonl.zst", "Common Crawl": "commoncrawl-2019-30.jsonl.zst"}
FILTERS = {
    "gopher_repetition": filters.GopherRepetitionFilter,
    "gopher_quality": filters.GopherQualityFilter,
    "c4": filters.C4QualityFilter,
    "fineweb": filters.FineWebQualityFilter,
}
# datatrove's name for each of our rules.
RULES = {
    "gopher_repetition": {
        "dup_para_frac": "duplicate_paragraphs",
        "dup_para_char_frac": "duplicate_paragraph_chars",
        "dup_line_frac": "duplicate_lines",
        "dup_line_char_frac": "duplicate_line_chars",
        **{f"top_{n}_gram": f"top_{n}gram" for n in range(2, 5)},
        **{f"duplicated_{n}_n_grams": f"duplicate_{n}gram" for n in range(5, 11)},
    },
    "gopher_quality": {
        "gopher_short_doc": "too_few_words",
        "gopher_long_doc": "too_many_words",
        "gopher_below_avg_threshold": "short_words",
        "gopher_above_avg_threshold": "long_words",
        "gopher_too_many_hashes": "hashes",
        "gopher_too_many_ellipsis": "ellipses",
        "gopher_too_many_bullets": "bullet_lines",
        "gopher_too_many_end_ellipsis": "ellipsis_lines",
        "gopher_below_alpha_threshold": "words_without_letters",
        "gopher_enough_stop_words": "stop_words",
    },
    "c4": {rule: rule for rule in ("lorem_ipsum", "curly_bracket", "too_few_sentences")},
    "fineweb": {
        "empty": "empty",
        "line_punct_ratio": "unpunctuated_lines",
        "short_line_ratio": "short_lines",
        "char_dup_ratio": "duplicate_line_chars",
        "list_ratio": "newlines",
    },
}


class OurSplitter(WordTokenizer):
    def word_tokenize(self, text):
        return _native.split_words(text)

    def sent_tokenize(self, text):
        return [part.strip() for part in _native.split_sentences(text)]

    def span_tokenize(self, text):
        return list(pairwise([0, *accumulate(map(len, _native.split_sentences(text)))]))


class Spacy(WordTokenizer):
    """datatrove's own splitter, which is most of its time, asked only once about a text."""

    def __init__(self):
        super().__init__()
        self.english = load_word_tokenizer("en")
        self.words = cache(self.english.word_tokenize)
        self.spans = cache(self.english.span_tokenize)

    def word_tokenize(self, text):
        return self.words(text)

    def sent_tokenize(self, text):
        return self.english.sent_tokenize(text)

    def span_tokenize(self, text):
        return self.spans(text)


def read_sample(path):
    with zstandard.open(path, "rb") as stream:
        return [json.loads(line)["text"] for line in stream.read().splitlines()]


def datatrove_verdicts(texts, steps, splitter, known=None):
    """`steps` maps the names of FILTERS, in their order, to datatrove's keywords.

    `known` is a dict that saves calls with the same splitter from asking the same again.
    """
    known = {} if known is None else known
    chain = [
        (
            name,
            FILTERS[name](language=splitter, **keywords),
            known.setdefault(f"{name} {keywords}", {}),
        )
        for name, keywords in steps.items()
    ]

    def verdict(text):
        for name, step, outcomes in chain:
            # Neither datatrove's readers nor ours pass a blank text on.
            if not text.strip():
                break
            if text not in outcomes:
                document = Document(text, "")
                outcomes[text] = step.filter(document), document.text
            result, text = outcomes[text]
            if result is not True:
                return Dropped(f"{name}:{RULES[name][result[1]]}")
        return text if text.strip() else Dropped("empty")

    return [verdict(text) for text in texts]


def same_fate(first, second):
    return isinstance(first, Dropped) == isinstance(second, Dropped)
