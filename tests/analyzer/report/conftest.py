"""Runs the analyzer on each kind of input that every format must handle."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import traces

ANALYZER = Path(os.environ.get("FPPROBE_BUILD_DIR", traces.ROOT / "build")) / "bin/fpprobe-analyze"


@pytest.fixture(scope="session")
def analyze():
    def run(*arguments, status=0):
        """The report, which must be valid UTF-8."""
        result = subprocess.run([ANALYZER, *arguments], capture_output=True, timeout=300)
        assert result.returncode == status, result.stderr
        return result.stdout.decode()

    return run


@pytest.fixture(scope="session")
def report(analyze):
    return lambda *words, **options: json.loads(analyze(*words, "--format=json", **options))


@pytest.fixture(scope="session")
def sides(tmp_path_factory):
    """Writes the traces that `texts_of` gives for a and for b."""

    def write(texts_of):
        folder = tmp_path_factory.mktemp("sides")
        return [traces.write(folder / f"{side}.pb", *texts_of(side)) for side in "ab"]

    return write


@pytest.fixture(scope="session")
def suite(sides):
    """Of its tests two are slower, one is the same, one is only in a and one only in b."""

    def texts_of(side):
        samples = ["precise-math", "spills", "sqrt-same", {"a": "atomics", "b": "ftz"}[side]]
        return [traces.in_test(traces.sample_text(name, side), name.encode()) for name in samples]

    return sides(texts_of)


@pytest.fixture(scope="session")
def ranks(sides):
    return sides(
        lambda side: [
            traces.as_rank(traces.sample_text(name, side), rank)
            for rank, name in enumerate(["precise-math", "occupancy"])
        ]
    )


@pytest.fixture(scope="session")
def untimed(sides):
    """Count traces, of which no time is the program's."""
    return sides(lambda side: [traces.sample_text("ftz", side).replace("MODE_AUTO", "MODE_COUNT")])


@pytest.fixture(scope="session")
def codeless(sides):
    """Of its kernel `bare` only the times are known, and of `unfinished` not even those."""
    events = [traces.launch(1, 10**9 + 10**7 * n, 10**6) for n in range(1, 6)]
    events.append(traces.launch(2, 0, 0))
    return sides(lambda _: [traces.made_up([b"bare", b"unfinished"], events)])


@pytest.fixture(scope="session")
def hostile(tmp_path_factory):
    """A suite with a hostile text in every name and in its paths, and how that is to be shown."""
    text = traces.HOSTILE
    stem = os.fsdecode(text.replace(b"/", b"").replace(b"\0", b""))
    folder = tmp_path_factory.mktemp("hostile")
    paths = []
    for side in "ab":
        edited = traces.with_hostile_texts(traces.sample_text("precise-math", side), text)
        paths.append(traces.write(folder / f"{stem}{side}.pb", traces.in_test(edited, text)))
    return paths, traces.HOSTILE_AS_SHOWN
