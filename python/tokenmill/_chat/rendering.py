"""Answers the engine's requests for renderings, in its process or in a helper."""

from __future__ import annotations

import functools
import json
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import jinja2

from tokenmill._chat.environment import ChatEnvironment, run
from tokenmill._chat.symbolic import Prover

# RenderMode in src/chat/renderer.h.
_GENERATION_PROMPT, _SYMBOLIC = 1, 2
_REASONING_NAMES = ("reasoning_content", "thinking", "reasoning")
_pack_number = struct.Struct("<I").pack

Messages = list[dict[str, Any]]
Sources = tuple[str, str]  # As in templates.Template.


@functools.lru_cache(maxsize=8)
def compiled(source: str) -> jinja2.Template:
    return ChatEnvironment().from_string(source)


_prover = functools.lru_cache(maxsize=4)(Prover)


def answer(sources: Sources, tokens: dict[str, str], requests: bytes) -> bytes:
    templates = [compiled(source) for source in sources]
    common = {**templates[0].globals, **tokens, "documents": None}
    reply = []
    # Python refuses to parse an integer of thousands of digits.
    for messages, tools, mode in json.loads(requests, parse_int=_whole_number):
        variables = common | {
            "messages": [_as_in_transformers(m) if len(m) > 2 else m for m in messages],
            "tools": tools,
            "add_generation_prompt": mode == _GENERATION_PROMPT,
        }
        strings = _render(templates[tools is not None], variables)
        if mode == _SYMBOLIC and strings[0] == "t":
            strings = _proven(sources[0], variables) or strings
        reply.append(_pack_number(len(strings)))
        for string in strings:
            encoded = string.encode(errors="surrogatepass")
            reply += (_pack_number(len(encoded)), encoded)
    return b"".join(reply)


def _whole_number(digits: str) -> int | str:
    return int(digits) if len(digits) < 4000 else digits


def _as_in_transformers(message: dict[str, Any]) -> dict[str, Any]:
    """Null content is left out, and reasoning goes by two names, since templates differ."""
    if message["content"] is None:
        del message["content"]
    for name in _REASONING_NAMES:
        if name in message:
            return {"thinking": message[name], **message, "reasoning_content": message[name]}
    return message


def _render(template: jinja2.Template, variables: dict[str, Any]) -> list[str]:
    refusal = None
    for messages in _forms_of(variables["messages"]):
        attempt = variables | {"messages": messages}
        try:
            return ["t", run(template, attempt)]
        except MemoryError:
            raise
        except Exception as error:  # A template fails in any way that Python can.
            refusal = refusal or str(error)
    return ["r", refusal or "it gives no reason"]


def _forms_of(messages: Messages) -> Iterator[Messages]:
    """Templates disagree on how a tool call is written. The data's own form comes first."""
    yield messages
    if not any("tool_calls" in message for message in messages):
        return
    messages = [{"content": ""} | message for message in messages]
    yield messages
    with suppress(TypeError, LookupError, ValueError, RecursionError):
        for call in (call for message in messages for call in message.get("tool_calls", ())):
            function = call["function"] if "function" in call else call  # noqa: SIM401
            given = function["arguments"]
            is_text = isinstance(given, str)
            function["arguments"] = (
                json.loads(given) if is_text else json.dumps(given, ensure_ascii=False)
            )
        yield messages


def _proven(source: str, variables: dict[str, Any]) -> list[str] | None:
    proof = _prover(source).prove(variables)
    if proof is None:
        return None
    bare = "".join("01"[number in proof.bare] for number in range(len(variables["messages"])))
    return ["p", proof.text, bare, *sorted(proof.needles)]
