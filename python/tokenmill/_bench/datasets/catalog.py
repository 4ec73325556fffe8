"""The ten data sets, under the keys and with the sample sizes of Oumi's benchmark."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from tokenmill._bench import _peer
from tokenmill._bench._generated_rows import Maker, Row

QUICK_SHARE = 0.1


class DataSet(NamedTuple):
    repository: str
    files: str  # A pattern.
    rows: int
    stand_in: Callable[[Maker], Row]
    to_chats: _peer.ToChats | None  # None for plain text.


DATA_SETS = {
    "alpaca_small": DataSet(
        "yahma/alpaca-cleaned", "alpaca_data_cleaned.json", 1000, Maker.alpaca, _peer.alpaca
    ),
    "sharegpt_medium": DataSet(
        "anon8231489123/ShareGPT_Vicuna_unfiltered",
        "ShareGPT_V3_unfiltered_cleaned_split_no_imsorry.json",
        5000,
        Maker.sharegpt,
        _peer.sharegpt,
    ),
    "openhermes_large": DataSet(
        "teknium/OpenHermes-2.5", "openhermes2_5.json", 10_000, Maker.openhermes, _peer.sharegpt
    ),
    "ultrafeedback_dpo": DataSet(
        "HuggingFaceH4/ultrafeedback_binarized",
        "data/train_prefs-*.parquet",
        5000,
        Maker.ultrafeedback,
        _peer.preference,
    ),
    "code_alpaca": DataSet(
        "sahil2801/CodeAlpaca-20k", "code_alpaca_20k.json", 1000, Maker.code_alpaca, _peer.alpaca
    ),
    "metamath": DataSet(
        "meta-math/MetaMathQA",
        "MetaMathQA-395K.json",
        5000,
        Maker.metamath,
        _peer.fields("query", "response"),
    ),
    "wikitext": DataSet(
        "Salesforce/wikitext", "wikitext-2-raw-v1/train-*.parquet", 5000, Maker.wikitext, None
    ),
    "aya_multilingual": DataSet(
        "CohereLabs/aya_dataset",
        "data/train-*.parquet",
        1000,
        Maker.aya,
        _peer.fields("inputs", "targets"),
    ),
    "longalpaca": DataSet(
        "Yukang/LongAlpaca-12k", "LongAlpaca-12k.json", 1000, Maker.long_alpaca, _peer.alpaca
    ),
    "glaive_function": DataSet(
        "glaiveai/glaive-function-calling-v2",
        "glaive-function-calling-v2.json",
        1000,
        Maker.glaive,
        _peer.glaive,
    ),
}
