"""Downloads a tokenizer's files from the Hugging Face hub into its usual cache."""

import logging
import re
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download

from tokenmill import _native

GATED = "this hub model is gated; accept its terms on the hub, then run `hf auth login`"
_CHECK_NAME = "check the name, or run `hf auth login` if it is private"
_MEANT = {
    r"gpt.?2\w*": "did you mean gpt2?",
    "bytes?": "did you mean bytes?",
    "none|null": "did you mean none?",
    r"\w\d+k_\w+": "for one of tiktoken's, download its .tiktoken file and pass that",
}


def download_tokenizer(name: str) -> _native.TokenizerFiles:
    repository = _native.hub_id(name) or name
    try:
        json = _download(repository, "tokenizer.json")
        config = json and _download(repository, "tokenizer_config.json")
    except Exception as error:  # Each version of the client has another HTTP library's errors.
        raise _native.Error(f"{name}: {_problem(name, error)}") from None
    if json is None:
        raise _native.Error(
            f"{name}: this hub model has no tokenizer.json; write one with transformers' "
            "AutoTokenizer.from_pretrained(ID).save_pretrained(FOLDER), and pass that folder; "
            "or download its tiktoken rank file, if it has one, and pass that"
        )
    try:
        template = download_chat_template(repository)
    except _native.Error:
        template = b""  # Only conversations need it, and they ask again.
    return _native.TokenizerFiles(repository, json, config or b"", template)


def download_chat_template(repository: str) -> bytes:
    """Empty if it has none."""
    try:
        return _download(repository, "chat_template.jinja") or b""
    except Exception as error:
        if _status(error) == 404:  # From a mirror, which doesn't say what it lacks.
            return b""
        raise _native.Error(
            f"{repository}: its chat_template.jinja can't be fetched ({_cause(error)}); try again "
            "with the hub in reach, or pass --chat-template"
        ) from None


def _download(repository: str, file_name: str) -> bytes | None:
    """None if the hub says that the repository has no such file."""
    retries = logging.getLogger("huggingface_hub.utils._http")  # Two lines for each.
    level = retries.level
    retries.setLevel(logging.ERROR)
    try:
        return Path(hf_hub_download(repository, file_name)).read_bytes()
    except errors.EntryNotFoundError as error:
        if isinstance(error, errors.LocalEntryNotFoundError):
            raise
        return None
    finally:
        retries.setLevel(level)


def _problem(name: str, error: Exception) -> str:
    if isinstance(error, errors.GatedRepoError):
        return GATED
    is_unknown = isinstance(error, errors.RepositoryNotFoundError | errors.HFValidationError)
    if is_unknown or _status(error) in (401, 403, 404):
        meant = (fix for guess, fix in _MEANT.items() if re.fullmatch(guess, name.lower()))
        return f"no such file, folder or hub model; {next(meant, _CHECK_NAME)}"
    if isinstance(error, PermissionError):
        return f"the hub's cache can't be written ({_cause(error)}); set HF_HOME to another folder"
    return (
        f"no such file or folder, and the hub cannot be reached ({_cause(error)}); check the name "
        "and the connection, or pass a local tokenizer.json, or bytes"
    )


def _status(error: BaseException | None) -> int | None:
    if error is None:
        return None
    return getattr(getattr(error, "response", None), "status_code", _status(error.__cause__))


def _cause(error: Exception) -> str:
    if constants.HF_HUB_OFFLINE:
        return "HF_HUB_OFFLINE is set"
    if status := _status(error):
        return f"it answers with status {status}"
    cause = error.__cause__ or error
    return str(cause).strip().partition("\n")[0] or type(cause).__name__
