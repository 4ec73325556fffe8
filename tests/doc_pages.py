"""Takes the Markdown pages apart: their code, links and headings."""

import ast
import re
import textwrap
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]

FENCE = re.compile(r"^ *```(\w*).*\n((?s:.*?))^ *```$", re.MULTILINE)
SPAN = re.compile(r"`([^`]+)`")
ALIASES = {"bash": "sh", "shell": "sh", "console": "sh", "py": "python", "yml": "yaml"}


class Code(NamedTuple):
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}: {self.text}"


def blocks_of(page):
    text = (ROOT / page).read_text()
    for fence in FENCE.finditer(text):
        line = text.count("\n", 0, fence.start(2)) + 1
        yield Code(page, line, ALIASES.get(fence[1], fence[1]), textwrap.dedent(fence[2]))


def steps_in(block):
    """What is run or left out as one: a command, a Python statement, a script or a YAML file."""
    if block.language == "yaml" or block.text.startswith("#!"):
        yield block
    elif block.language == "sh":
        for command in re.finditer(r"^[^#\s](?:\\\n|.)*", block.text, re.MULTILINE):
            line = block.line + block.text.count("\n", 0, command.start())
            text = re.sub(r"\s+# .*|\\\n", "", command[0])
            yield block._replace(line=line, text=text)
    elif block.language == "python":
        for statement in ast.parse(block.text, f"{block.page}:{block.line}").body:
            line = block.line + statement.lineno - 1
            yield block._replace(line=line, text=ast.unparse(statement))


def steps_of(page):
    return [step for block in blocks_of(page) for step in steps_in(block)]


def prose_of(page):
    return FENCE.sub("", (ROOT / page).read_text())


def spans_of(page):
    return [" ".join(span.split()) for span in SPAN.findall(prose_of(page))]


def links_of(page):
    """The targets within the repository."""
    targets = re.findall(r"\]\(([^)\s]+)\)", SPAN.sub("", prose_of(page)))
    return [target for target in targets if not re.match(r"\w+:", target)]


def anchors_of(page):
    """As GitHub makes them."""
    anchors = []
    for heading in re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE):
        anchor = base = re.sub(r"\]\(.*?\)|[^\w -]", "", heading.lower()).replace(" ", "-")
        repeats = 0
        while anchor in anchors:
            repeats += 1
            anchor = f"{base}-{repeats}"
        anchors.append(anchor)
    return anchors
