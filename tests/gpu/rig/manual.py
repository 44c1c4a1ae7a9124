"""The manual's commands and their output, so that tests run what a reader would."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
PAGES = [ROOT / "README.md", ROOT / "samples/README.md", *sorted(ROOT.glob("docs/*.md"))]


@dataclass(frozen=True)
class Example:
    """A line of a `console` block that starts with $, and the output under it."""

    command: str
    shown: str

    def shows(self, output: str) -> bool:
        """A line of three dots stands for any number of lines."""
        lines = self.shown.splitlines(keepends=True)
        patterns = [r"(?:.*\n)*?" if line.strip() == "..." else re.escape(line) for line in lines]
        return re.fullmatch("".join(patterns), output) is not None


def blocks(page: Path, language: str) -> list[str]:
    return re.findall(f"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def examples(page: Path) -> list[Example]:
    pieces = re.split(r"^\$ (.*)\n", "".join(blocks(page, "console")), flags=re.MULTILINE)[1:]
    return [Example(*pair) for pair in zip(pieces[::2], pieces[1::2], strict=True)]


def usage(page: Path, *programs: str) -> list[str]:
    """The lines of each `sh` block that runs one of `programs`."""
    chosen = [block for block in blocks(page, "sh") if any(name in block for name in programs)]
    return [line.partition(" #")[0].strip() for line in "".join(chosen).splitlines()]
