"""The README's commands and report, so that tests run what a reader would."""

import re
from pathlib import Path

README = Path(__file__).resolve().parents[3] / "README.md"


def blocks(language: str) -> dict[str, str]:
    """The fenced blocks of each section, by its heading."""
    sections = re.split(r"^##? (.*)\n", README.read_text(), flags=re.MULTILINE)[1:]
    fence = re.compile(f"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = {
        heading: "".join(fence.findall(text))
        for heading, text in zip(sections[::2], sections[1::2], strict=True)
    }
    return {heading: text for heading, text in found.items() if text}


def usage_commands() -> list[str]:
    """All that follow the installation. They need ./app-fast and ./app-slow."""
    lines = "".join(text for heading, text in blocks("sh").items() if heading != "Install")
    return [line.partition(" #")[0].strip() for line in lines.splitlines()]
