"""Downloads a tokenizer's files from the Hugging Face hub into its usual cache."""

from pathlib import Path

from huggingface_hub import errors, hf_hub_download

from tokenmill import _native


def download_tokenizer(name: str) -> _native.TokenizerFiles:
    repository = _native.hub_id(name) or name
    json = _download(name, repository, "tokenizer.json")
    if json is None:
        raise _native.Error(
            f"{name}: this hub model has no tokenizer.json; write one with transformers' "
            "AutoTokenizer.from_pretrained(ID).save_pretrained(FOLDER), and pass that folder; "
            "or download its tiktoken rank file, if it has one, and pass that"
        )
    config = _download(name, repository, "tokenizer_config.json")
    try:
        template = download_chat_template(repository)
    except _native.Error:
        template = b""  # Only conversations need it, and they ask again.
    return _native.TokenizerFiles(repository, json, config or b"", template)


def download_chat_template(repository: str) -> bytes:
    """Empty if it has none."""
    return _download(repository, repository, "chat_template.jinja") or b""


def _download(name: str, repository: str, file_name: str) -> bytes | None:
    """None if the hub says that the repository has no such file."""
    try:
        return Path(hf_hub_download(repository, file_name)).read_bytes()
    except errors.GatedRepoError:
        problem = "this hub model is gated; accept its terms on the hub, then run `hf auth login`"
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        problem = (
            "no such file, folder or hub model; check the name, or run `hf auth login` if it "
            "is private"
        )
    except errors.LocalEntryNotFoundError:
        problem = (
            f"no such file or folder, and the hub cannot be reached for its {file_name}; "
            "check the name and the connection, or pass a local tokenizer.json, or bytes"
        )
    except errors.EntryNotFoundError:
        return None
    except Exception as error:  # Each version of the client has another HTTP library's errors.
        cause = str(error).strip().partition("\n")[0]
        problem = (
            f"no such file or folder, and fetching its {file_name} from the hub failed ({cause}); "
            "check the name, or pass a local tokenizer.json"
        )
    raise _native.Error(f"{name}: {problem}")
