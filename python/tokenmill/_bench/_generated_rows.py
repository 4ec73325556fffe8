"""Seeded rows in the schemas of ten public data sets, with the dirt that those are known for.

Lengths and turn counts are rough guesses at each set's. No row comes from the sets themselves.
"""

from __future__ import annotations

import json
import math
import random
from collections.abc import Callable, Iterator
from functools import cache
from itertools import accumulate, product
from typing import Any

Row = dict[str, Any]
Passage = Callable[[int], str]  # Gives new text of about so many characters.

VOCABULARY = 20_000
# By language code: its name, and the consonants and vowels of its made-up words.
SCRIPTS = {
    "eng": ("English", "tnsrhldcmfpg", "eaoiu"),
    "rus": ("Russian", "тнсрвлкмдпзб", "оеаиу"),
    "ell": ("Greek", "τνσρκπμλδγθχ", "αοιεη"),
    "hin": ("Hindi", "करनसतमहलपयवद", "ािीेो"),
}


@cache
def _words(language: str) -> tuple[list[str], list[float]]:
    """Shortest first, and their running weights by Zipf's law."""
    syllables = ["".join(pair) for pair in product(*SCRIPTS[language][1:])]
    words = ["".join(word) for size in (1, 2) for word in product(syllables, repeat=size)]
    rng = random.Random(0)
    words += ("".join(rng.choices(syllables, k=3)) for _ in range(VOCABULARY - len(words)))
    return words, [*accumulate(1 / (rank + 2.7) for rank in range(VOCABULARY))]


class Maker:
    """Makes one row a call. Its words are made up, unless there is a source of passages."""

    def __init__(self, seed: int, dirty: bool = True, passage: Passage | None = None) -> None:
        self._rng = random.Random(seed)
        self._dirty = dirty
        self._passage = passage
        self._last_question = ""
        self._last_chat: Row | None = None

    def _dirt(self, share: float) -> bool:
        return self._dirty and self._rng.random() < share

    def _text(self, mean: int, language: str = "eng") -> str:
        """The lengths, in characters, are log-normal."""
        length = math.ceil(self._rng.lognormvariate(math.log(mean) - 0.32, 0.8))
        if self._passage:
            return self._passage(length)
        words, weights = _words(language)
        drawn = self._rng.choices(words, cum_weights=weights, k=1 + length // 5)
        sentences = (" ".join(drawn[at : at + 14]) for at in range(0, len(drawn), 14))
        return " ".join(f"{sentence.capitalize()}." for sentence in sentences)

    def _id(self) -> str:
        return f"{self._rng.getrandbits(64):016x}"

    def _turns(self, exchanges: int, question: int, answer: int) -> list[Row]:
        sides = [("human", question), ("gpt", answer)] * exchanges
        return [{"from": role, "value": self._text(mean)} for role, mean in sides]

    def alpaca(self) -> Row:
        given = self._text(60) if self._rng.random() < 0.38 else ""
        output = "" if self._dirt(0.005) else self._text(680)
        if self._dirt(0.01):
            output += "\x08"
        return {"instruction": self._text(60), "input": given, "output": output}

    def code_alpaca(self) -> Row:
        given = self._text(45) if self._rng.random() < 0.5 else ""
        if self._dirt(0.05):
            given = self._rng.choice(["No input", "<noinput>"])
        lines = (f"    {self._text(35)}\n" for _ in range(self._rng.randint(1, 8)))
        output = " " if self._dirt(0.01) else f"def f_{self._id()[:4]}(x):\n{''.join(lines)}"
        return {"instruction": self._text(75), "input": given, "output": output}

    def long_alpaca(self) -> Row:
        is_long = self._rng.random() < 0.75
        paper = "\n\n".join(self._text(1000) for _ in range(self._rng.randint(20, 80) * is_long))
        return {
            "instruction": f"{paper}\n\n{self._text(80)}".lstrip(),
            "output": self._text(1200 if is_long else 300),
            "file": f"{self._id()}.pdf" if is_long else None,
            "input": None if is_long else self._rng.choice(["", self._text(60)]),
        }

    def sharegpt(self) -> Row:
        turns = self._turns(1 + int(self._rng.expovariate(1 / 3.2)), 300, 1200)
        if self._dirt(0.3):  # A later chunk of a long chat starts with an answer.
            turns = turns[1:]
        if self._dirt(0.02):
            turns[-1]["from"] = self._rng.choice(["bing", "chatgpt", "user"])
        if self._dirt(0.02):
            turns.append({"from": "human", "value": self._text(300)})
        if self._dirt(0.01):
            turns[-1]["value"] = ""
        return {"id": self._id(), "conversations": [] if self._dirt(0.01) else turns}

    def openhermes(self) -> Row:
        turns = self._turns(self._rng.choices([1, 2, 4], [94, 4, 2])[0], 500, 900)
        if self._rng.random() < 0.4:
            turns.insert(0, {"from": "system", "value": "" if self._dirt(0.2) else self._text(130)})
        if self._dirt(0.3):
            turns = [turn | {"weight": float(turn["from"] == "gpt")} for turn in turns]
        extras = {
            "category": self._rng.choice(["coding", "general", "roleplay"]),
            "id": self._id(),
            "skip_prompt_formatting": False,
            "system_prompt": None,
            "views": self._rng.randrange(100),
        }
        some = {name: value for name, value in extras.items() if not self._dirt(0.7)}
        return {"conversations": turns, "source": "generated", **some}

    def ultrafeedback(self) -> Row:
        prompt = self._text(650)
        chosen, rejected = (
            [{"content": prompt, "role": "user"}, {"content": answer, "role": "assistant"}]
            for answer in (self._text(1300), self._text(1100))
        )
        score = float(self._rng.randint(5, 10))
        return {
            "prompt": prompt,
            "prompt_id": self._id(),
            "chosen": chosen,
            "rejected": rejected,
            "messages": chosen,
            "score_chosen": score,
            "score_rejected": score if self._dirt(0.15) else score - self._rng.randint(1, 4),
        }

    def metamath(self) -> Row:
        if not (self._last_question and self._dirt(0.3)):
            self._last_question = self._text(210)
        method = self._rng.choice(["AnsAug", "Rephrased", "SV", "FOBAR"])
        query = self._last_question if method == "AnsAug" else self._text(230)
        return {
            "type": f"{self._rng.choice(['GSM', 'MATH'])}_{method}",
            "query": "" if self._dirt(0.005) else query,
            "original_question": self._last_question,
            "response": f"{self._text(480)}\n$\\boxed{{{self._rng.randrange(1000)}}}$",
        }

    def wikitext(self) -> Row:
        if self._dirt(0.35):
            return {"text": ""}
        if self._dirt(0.25):
            return {"text": f" = {self._text(20)[:-1]} = \n"}
        text = self._text(600)
        return {"text": f" {text.replace(' ', ' @-@ ', 1) if self._dirt(0.3) else text} \n"}

    def aya(self) -> Row:
        code = self._rng.choice([*SCRIPTS])
        return {
            "inputs": self._text(220, code),
            "targets": self._text(450, code),
            "language": SCRIPTS[code][0],
            "language_code": code,
            "annotation_type": self._rng.choice(["original-annotations", "re-annotations"]),
            "user_id": self._id(),
        }

    def glaive(self) -> Row:
        if self._last_chat and self._dirt(0.08):
            return self._last_chat
        name = f"look_up_{self._id()[:4]}" if self._rng.random() < 0.7 else None
        system = f"SYSTEM: {self._text(80)}\n\n"
        if name:
            parameters = {"type": "object", "properties": {"query": {"type": "string"}}}
            tool = {"name": name, "description": self._text(50), "parameters": parameters}
            system = f"SYSTEM: You can call these functions -\n{json.dumps(tool, indent=4)}\n\n"
        turns = []
        for _ in range(self._rng.randint(1, 4)):
            turns.append(f"USER: {self._text(100)}")
            if self._dirt(0.04):
                turns.append(f"ASSISTANT: {self._text(80)} <|endoftext|>")
            if name and self._rng.random() < 0.5:
                turns += self._function_call(name)
            turns.append(f"ASSISTANT: {self._text(200 if name else 1200)} <|endoftext|>")
        if self._dirt(0.02):
            turns.pop()
        self._last_chat = {"system": system, "chat": "".join(f"{turn}\n\n\n" for turn in turns)}
        return self._last_chat

    def _function_call(self, name: str) -> list[str]:
        arguments = json.dumps({"query": self._text(25)})
        if self._dirt(0.96):  # The quotes make it invalid JSON.
            arguments = f"'{arguments}'"
        call = f'{{"name": "{name}", "arguments": {arguments}}}'
        return [
            f"ASSISTANT: <functioncall> {call} <|endoftext|>",
            f"FUNCTION RESPONSE: {json.dumps({'result': self._text(80)})}",
        ]


def rows(kind: Callable[[Maker], Row], count: int, maker: Maker | None = None) -> Iterator[Row]:
    """`kind` is a method, such as `Maker.alpaca`."""
    maker = maker or Maker(0)
    return (kind(maker) for _ in range(count))
