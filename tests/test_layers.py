"""Includes point one way. Every layer has all of src/ on its path, so no compiler checks that."""

import re
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE_FOLDERS = {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def includes(folder: str) -> Iterator[tuple[str, str]]:
    for path in sorted((ROOT / folder).rglob("*")):
        if path.suffix in (".h", ".cc", ".cu", ".inc"):
            for name in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.M):
                yield str(path.relative_to(ROOT)), name


def layers() -> list[str]:
    """In the order in which CMake adds them."""
    added = r"foreach\(layer ([\w\s]+)\)|add_subdirectory\(src/(\w+)\)"
    found = re.findall(added, (ROOT / "CMakeLists.txt").read_text())
    return [layer for several, one in found for layer in (several or one).split()]


def uses(layer: str) -> set[str]:
    """The layers that its target links, directly or not."""
    text = (ROOT / "src" / layer / "CMakeLists.txt").read_text()
    call = re.search(r"tokenmill_layer\((.*?)\)", text, re.S)
    assert call, layer
    direct = re.findall(r"\btokenmill_(\w+)", call[1])
    assert set(direct) <= set(layers()[: layers().index(layer)]), f"{layer} uses a later layer"
    return set(direct).union(*map(uses, direct))


def test_each_folder_of_src_is_a_layer() -> None:
    assert sorted(layers()) == sorted(SOURCE_FOLDERS)


def test_a_layer_includes_only_the_earlier_ones_that_it_links() -> None:
    wrong = []
    for layer in layers():
        barred = (SOURCE_FOLDERS - uses(layer) - {layer}) | {".."}
        wrong += [pair for pair in includes(f"src/{layer}") if pair[1].split("/")[0] in barred]
    assert not wrong


def test_public_headers_include_only_each_other_and_the_standard_library() -> None:
    allowed = r"tokenmill/\w+\.h|[a-z_]+"
    assert not [pair for pair in includes("include") if not re.fullmatch(allowed, pair[1])]


def test_only_the_bindings_include_python() -> None:
    assert not [
        (file, name)
        for folder in ("src", "include", "tests", "fuzz", "benchmarks", "examples")
        for file, name in includes(folder)
        if re.search(r"^nanobind/|\bPython\.h$", name)
    ]


def test_the_python_library_imports_no_command() -> None:
    package = ROOT / "python" / "tokenmill"
    # Each may use only those after it.
    order = ["__main__.py", "_cli", "_bench", "_train"]
    wrong = []
    for path in package.rglob("*.py"):
        top = path.relative_to(package).parts[0]
        barred = order[: order.index(top)] if top in order else order
        imported = re.findall(
            r"^\s*(?:from|import) tokenmill(?:\.| import )(\w+)", path.read_text(), re.M
        )
        wrong += [(path.name, name) for name in imported if name in barred]
    assert not wrong
