"""Each product alone asks for nothing that only the other needs."""

import re

import pytest

CUDA = r"cuda|cupti"
PROTOBUF_OR_ABSEIL = r"protobuf|protoc|absl|\.pb\.h"


@pytest.mark.parametrize(
    ("without", "product", "foreign"),
    [
        ("LIBRARY", "bin/fpprobe-analyze", CUDA),
        ("ANALYZER", "lib/libfpprobe.so", PROTOBUF_OR_ABSEIL),
    ],
)
def test_it_is_configured_and_compiled_without_them(user, without, product, foreign):
    option = f"-DFPPROBE_BUILD_{without}=OFF"
    user.run("cmake", "-GNinja", "-S", user.root, "-Bout", option)
    commands, _ = user.run("ninja", "-Cout", "-t", "commands", "all")
    assert f"-o {product}" in commands
    cache = (user.folder / "out/CMakeCache.txt").read_text()
    found = re.findall(r"^\w+:(?:FILE)?PATH=(/.*)", cache, re.MULTILINE)
    assert [path for path in found if re.search(foreign, path.replace(str(user.root), ""))] == []

    # A header in /usr/include is found without being asked for.
    sources = re.findall(rf"-c {re.escape(str(user.root))}/(\w+)/", commands)
    includes, _ = user.run("grep", "-rh", "^#include", *(user.root / top for top in set(sources)))
    assert re.findall(rf'#include (?:<|"proto/).*(?:{foreign}).*', includes) == []
