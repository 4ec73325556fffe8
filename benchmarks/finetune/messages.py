"""What a user of the peers writes to turn a row into messages."""

from typing import Any

Messages = list[dict[str, str]]
ROLES = {"human": "user", "gpt": "assistant"}


def messages_of(row: dict[str, Any]) -> Messages:
    if turns := row.get("conversations"):
        return [{"role": ROLES[turn["from"]], "content": turn["value"]} for turn in turns]
    prompt = f"{row['instruction']}\n\n{row['input']}" if row["input"] else row["instruction"]
    return [{"role": "user", "content": prompt}, {"role": "assistant", "content": row["output"]}]
