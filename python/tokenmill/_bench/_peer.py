"""The `datasets` library, and what its user writes to turn each set's rows into messages."""

from __future__ import annotations

import importlib.util
import json
import re
from collections.abc import Callable
from typing import Any

from tokenmill._bench._generated_rows import Row

Chat = list[Row]
ToChats = Callable[[Row], list[Chat]]  # One, two for a preference pair, or none to drop the row.

ROLES = {
    **dict.fromkeys(["human", "user", "USER"], "user"),
    **dict.fromkeys(["gpt", "chatgpt", "bing", "bard", "assistant", "ASSISTANT"], "assistant"),
    **dict.fromkeys(["system", "SYSTEM"], "system"),
    "FUNCTION RESPONSE": "tool",
}
GLAIVE_MARKER = re.compile(r"\b(SYSTEM|USER|ASSISTANT|FUNCTION RESPONSE):")


def missing(*packages: str) -> list[str]:
    return [name for name in packages if importlib.util.find_spec(name) is None]


def import_datasets() -> Any:
    import datasets

    datasets.disable_progress_bars()
    datasets.config.HF_UPDATE_DOWNLOAD_COUNTS = False  # It would report loading a local file.
    return datasets


def _chats(*turns: tuple[str, str]) -> list[Chat]:
    chat = [{"role": ROLES.get(role), "content": text} for role, text in turns]
    roles = {message["role"] for message in chat}
    return [chat] if "assistant" in roles and None not in roles else []


def fields(prompt: str, answer: str) -> ToChats:
    return lambda row: _chats(("user", row[prompt]), ("assistant", row[answer]))


def alpaca(row: Row) -> list[Chat]:
    prompt = "\n\n".join(filter(None, (row["instruction"], row.get("input"))))
    return _chats(("user", prompt), ("assistant", row["output"]))


def sharegpt(row: Row) -> list[Chat]:
    # When it streams, `datasets` leaves turns whose keys vary as JSON.
    turns = (json.loads(turn) if isinstance(turn, str) else turn for turn in row["conversations"])
    return _chats(*((turn["from"], turn["value"]) for turn in turns))


def preference(row: Row) -> list[Chat]:
    return [row["chosen"], row["rejected"]]


def glaive(row: Row) -> list[Chat]:
    """The calls stay text."""
    text = f"{row['system']}\n{row['chat']}".replace("<|endoftext|>", "")
    _, *pieces = GLAIVE_MARKER.split(text)
    return _chats(*zip(pieces[::2], map(str.strip, pieces[1::2]), strict=True))
