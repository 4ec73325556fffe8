"""Turns a Loader's or stream's arguments into what the native one takes, which checks ranges."""

from __future__ import annotations

import numbers
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from enum import Enum
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, TypeVar

from tokenmill import UsageError, _native
from tokenmill._dataset import Dataset, folder_url
from tokenmill._loader import _torch
from tokenmill._loader._gpu import GPU_IO
from tokenmill._paths import as_path
from tokenmill._text import parse_count

if TYPE_CHECKING:
    from tokenmill._loader._transform import Transform

Source: TypeAlias = str | os.PathLike[str] | Dataset
Sources: TypeAlias = Source | Sequence[Source] | Mapping[Any, float]
PerSource: TypeAlias = Mapping[Any, Any] | Sequence[Any]

FIELDS = ("input_ids", "labels", "position_ids", "cu_seqlens")
_Choice = TypeVar("_Choice", bound=Enum)


class SourceSpec(NamedTuple):
    path: str
    split: str = "train"
    domain: str | None = None
    resample: int | None = None


def whole(name: str, value: Any, bits: int = 64) -> int:
    """Takes 1e9 too, which is how token counts are written."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number: Any = value
        if 0 <= number < 2**bits and number == int(number):
            return int(number)
    fix = "; for a part of one, pass steps or tokens" if name == "epochs" else ""
    raise UsageError(
        f"{name} must be a whole number, not negative and below 2**{bits}, not {value!r}{fix}"
    )


def amount(name: str, value: Any) -> int:
    """Takes "10B" too, as `prepare` does."""
    count = parse_count(value) if isinstance(value, str) else None
    return whole(name, value if count is None else count)


def size(name: str, value: Any) -> int:
    if not isinstance(value, str):
        return whole(name, value)
    if value.isascii() and (count := _native.parse_size(value)):
        return count
    raise UsageError(f'{name} must be a number of bytes, or a size such as "64G", not {value!r}')


def real(name: str, value: Any) -> float:
    if not isinstance(value, numbers.Real):
        raise UsageError(f"{name} must be a number, not {value!r}")
    return float(value)


def choice(name: str, value: Any, kind: type[_Choice], others: Iterable[str] = ()) -> _Choice:
    for member in kind:
        if value == member.name.lower():
            return member
    names = ", ".join(f'"{known}"' for known in [*(m.name.lower() for m in kind), *others])
    raise UsageError(f"{name} must be one of {names}, not {value!r}")


def field_names(fields: Iterable[str]) -> tuple[str, ...]:
    names = (fields,) if isinstance(fields, str) else tuple(fields)
    if "input_ids" not in names or not set(names) <= set(FIELDS):
        raise UsageError(f"fields must list input_ids and any of {FIELDS[1:]}, not {names!r}")
    return names


def place(rank: int | None, world_size: int | None, process_group: Any) -> tuple[int, int]:
    if rank is None and world_size is None:
        return _torch.distributed_place(process_group)
    if rank is None or world_size is None or process_group is not None:
        raise UsageError("give both rank and world_size, or process_group, or none of them")
    return whole("rank", rank), whole("world_size", world_size)


def parsed(**given: Any) -> dict[str, Any]:
    """Those of LoaderOptions that are counts, choices, flags or fields. It pickles."""
    return {
        name: _PARSERS[name](name, value) if name in _PARSERS else whole(name, value)
        for name, value in given.items()
        if value is not None or name not in _OPTIONAL
    }


def native_options(options: Mapping[str, Any]) -> _native.LoaderOptions:
    native = _native.LoaderOptions()
    for name, value in options.items():
        if name == "fields":
            native.fields = _native.BatchFields(*(field in value for field in FIELDS[1:]))
        else:
            setattr(native, name, value)
    return native


def checked_share_key(share: bool, share_key: Any, has_functions: bool) -> bytes:
    if share_key is None and not (share and has_functions):
        return b""
    if not isinstance(share_key, str) or not share_key:
        raise UsageError(
            "to share the work of your own functions, name them and their settings with a string, "
            f'such as share_key="mask-v2-p0.15"; it is {share_key!r}'
        )
    return share_key.encode(errors="surrogatepass")


def transform_of(function: Any, options: Mapping[str, Any], share_key: Any) -> Transform | None:
    key = checked_share_key(options["share"], share_key, function is not None)
    if function is None:
        return None
    if "cu_seqlens" in options["fields"]:
        raise UsageError(
            "a transform gets one sample, and cu_seqlens belong to a batch; leave them out of "
            "fields, and find them where the batch's position_ids are 0"
        )
    from tokenmill._loader._transform import Transform  # It imports NumPy.

    return Transform(function, options["seed"], key if options["share"] else None)


_OPTIONAL = ("epochs", "steps", "tokens", "stop", "packing", "bos_id")
_PARSERS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("shift_labels", "drop_last", "share"), lambda _, value: bool(value)),
    "shuffle": partial(choice, kind=_native.Shuffle),
    "packing": partial(choice, kind=_native.Packing),
    "mix": partial(choice, kind=_native.Mix),
    "stop": partial(choice, kind=_native.Stop),
    "io": partial(choice, kind=_native.Io, others=GPU_IO),
    "fields": lambda _, value: field_names(value),
    "temperature": real,
    **dict.fromkeys(("steps", "tokens"), amount),
    "bos_id": partial(whole, bits=32),
    "cache_size": size,
}


class SourceList:
    """The sources in their order, which the other arguments refer to."""

    def __init__(self, sources: Sources) -> None:
        several = isinstance(sources, Mapping | Sequence) and not isinstance(sources, str | bytes)
        given: list[Any] = list(sources) if several else [sources]  # type: ignore[arg-type]
        self.specs = [_spec(source) for source in given]
        self.names = [_name(source) for source in given]
        weights = sources.values() if isinstance(sources, Mapping) else ()
        self.weights = [real("a weight", weight) for weight in weights]

    def values(self, name: str, given: PerSource, absent: Any) -> list[Any]:
        """One for each source, from a list of as many or a dict of some."""
        if isinstance(given, Mapping):
            found = {_spec(source): value for source, value in given.items()}
            for source in given:
                if _spec(source) not in self.specs:
                    raise UsageError(
                        f"{name} names {_name(source)!r}, which is not a source; they are "
                        + ", ".join(self.names)
                    )
            return [found.get(spec, absent) for spec in self.specs]
        if not isinstance(given, Sequence) or len(given) != len(self.specs):
            raise UsageError(f"{name} must be a dict of sources, or a list with a value for each")
        return list(given)

    def resampled(self, resample: int | PerSource | None) -> list[SourceSpec]:
        if resample is None:
            return self.specs
        given = resample if isinstance(resample, Mapping | Sequence) else [resample]
        counts = self.values("resample", given, None)
        return [
            spec._replace(resample=None if count is None else whole("resample", count))
            for spec, count in zip(self.specs, counts, strict=True)
        ]

    def schedule(self, schedule: Mapping[int, PerSource] | None) -> dict[int, list[float]]:
        if not isinstance(schedule, Mapping | None):
            raise UsageError("schedule must be a dict from steps to the weights from there on")
        return {
            whole("a step of the schedule", step): [
                real("a weight", weight) for weight in self.values("schedule", weights, 0)
            ]
            for step, weights in (schedule or {}).items()
        }


def _spec(source: Any) -> SourceSpec:
    """The path is absolute, since a worker process may be in another folder."""
    if isinstance(source, Dataset):
        return SourceSpec(source._folder, source._split, source._domain)
    if not isinstance(source, str | os.PathLike):
        raise UsageError(
            f"a source is a path or a tokenmill.Dataset, not {type(source).__name__}; weights go "
            'in a dict, such as {"web": 0.7, "code": 0.3}'
        )
    path = as_path("a source's path", source)
    if url := folder_url(path):
        return SourceSpec(url)
    return SourceSpec(os.path.realpath(path) if os.path.isdir(path) else os.path.abspath(path))


def _name(source: Any) -> str:
    if not isinstance(source, Dataset):
        return os.fsdecode(source)
    split = [] if source._split == "train" else [source._split]
    domain = [] if source._domain is None else [source._domain]
    return ":".join([source._folder, *split, *domain])
