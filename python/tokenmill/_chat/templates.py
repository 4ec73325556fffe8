"""Finds a run's chat template, and the special tokens that it may use."""

from __future__ import annotations

import json
import os
from typing import Any, NamedTuple

from tokenmill import _native

_CHATML = """\
{% set has_system = messages[0].role == 'system' %}
{% if tools %}
{{ '<|im_start|>system\\n' + (messages[0].content + '\\n\\n' if has_system else '') }}<tools>
{% for tool in tools %}
{{ tool | tojson }}
{% endfor %}
</tools><|im_end|>
{% endif %}
{% for message in messages[1 if tools and has_system else 0:] %}
{{ '<|im_start|>' + message.role + '\\n' + (message.content or '') }}
{%- for call in message.tool_calls or [] %}
{% set function = call.function or call %}
{{ '\\n' if message.content or not loop.first }}<tool_call>
{"name": {{ function.name | tojson }}, "arguments": \
{{ function.arguments if function.arguments is string else function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{% if add_generation_prompt %}
<|im_start|>assistant
{% endif %}
"""
_ALPACA = """\
{% for message in messages %}
{% if message.role == 'system' %}
{{ message.content }}

{% elif message.role == 'user' %}
### Instruction:
{{ message.content }}

{% elif message.role == 'assistant' %}
### Response:
{{ message.content + eos_token + ('' if loop.last else '\\n\\n') }}
{%- endif %}
{% endfor %}
{% if add_generation_prompt %}
### Response:
{% endif %}
"""
_BUILT_IN = {"chatml": _CHATML, "alpaca": _ALPACA}
_FIX = "pass --chat-template with a jinja file, or chatml or alpaca"


class Template(NamedTuple):
    name: str
    source: str
    tool_source: str  # For conversations that have tools. Most tokenizers have one for both.
    tokens: dict[str, str]  # Such as bos_token.
    is_file: bool = False


def choose_template(
    files: _native.TokenizerFiles, option: str, bos: str, eos: str, eos_wins: bool
) -> Template:
    """The arguments are TemplateChoice's in src/chat/renderer.h."""
    config = _config(files)
    tokens = _special_tokens({"bos_token": bos or None, "eos_token": eos or None} | config)
    if eos_wins:
        tokens["eos_token"] = eos
    if option in _BUILT_IN:
        source = ("{{ bos_token -}}\n" if bos else "") + _BUILT_IN[option]
        template = Template(option, source, source, tokens | ({"bos_token": bos} if bos else {}))
        if "eos_token" in source and "eos_token" not in tokens:
            raise _native.UsageError(f"{files.name}: {option} ends answers with EOS; pass --eos")
    elif option:
        name = os.fsencode(os.path.basename(option)).decode(errors="replace")
        template = Template(name, *_read(option), tokens, is_file=True)
    else:
        template = Template(files.name, *_own_sources(files, config), tokens)
    if eos_wins and "eos_token" not in template.source:
        raise _native.UsageError(
            f"{template.name}: this chat template ends its turns without EOS; leave out --eos"
        )
    return template


def _config(files: _native.TokenizerFiles) -> dict[str, Any]:
    try:
        return dict(json.loads(files.config or b"{}"))
    except (ValueError, TypeError) as error:
        raise _native.Error(
            f"{files.name}: its tokenizer_config.json is damaged ({error}); fetch it again"
        ) from None


def _special_tokens(config: dict[str, Any]) -> dict[str, str]:
    named = {key: value for key, value in config.items() if key.endswith("_token")}
    for key in ("extra_special_tokens", "model_specific_special_tokens"):
        if isinstance(config.get(key), dict):
            named |= config[key]
    spelled = {k: v.get("content") if isinstance(v, dict) else v for k, v in named.items()}
    return {key: value for key, value in spelled.items() if isinstance(value, str)}


def _decoded(content: bytes, name: str) -> str:
    try:
        return content.decode("utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError:
        raise _native.Error(f"{name}: the chat template is not UTF-8; save it as that") from None


def _read(path: str) -> tuple[str, str]:
    """From a jinja file, or from a config such as tokenizer_config.json."""
    try:
        with open(path, "rb") as file:
            source = _decoded(file.read(), path)
    except OSError as error:
        raise _native.UsageError(
            f"{path}: cannot read the chat template: {error.strerror}; {_FIX}"
        ) from None
    if not path.lower().endswith(".json"):
        return source, source
    try:
        sources = _sources_in(json.loads(source).get("chat_template"))
    except (ValueError, AttributeError):
        sources = None
    if sources is None:
        raise _native.UsageError(f'{path}: it is no config with a "chat_template"; {_FIX}')
    return sources


def _sources_in(configured: object) -> tuple[str, str] | None:
    """The template, and the one for conversations with tools."""
    if isinstance(configured, list):
        named = {
            str(item.get("name")): item.get("template") for item in configured if type(item) is dict
        }
    else:
        named = {"default": configured}
    plain, for_tools = named.get("default"), named.get("tool_use", named.get("default"))
    is_sound = isinstance(plain, str) and isinstance(for_tools, str) and plain
    return (str(plain), str(for_tools)) if is_sound else None


def _own_sources(files: _native.TokenizerFiles, config: dict[str, Any]) -> tuple[str, str]:
    """As in transformers, chat_template.jinja wins over the config."""
    content, configured = files.chat_template, config.get("chat_template")
    if not content and not configured and "/" in files.name:  # Only a hub id has a slash.
        from tokenmill._hub import download_chat_template

        content = download_chat_template(files.name)
    if content:
        configured = _decoded(content, files.name)
    if (sources := _sources_in(configured)) is None:
        raise _native.UsageError(
            f"{files.name}: the inputs are conversations, and this tokenizer has no chat template; "
            f"use that of an instruct model, or {_FIX}"
        )
    return sources[0], sources[1]
