"""FPPROBE_TARBALL, unpacked on a machine with a GPU, explains a real slowdown. Needs no build."""

import os
import shutil

import pytest

TARBALL = os.environ.get("FPPROBE_TARBALL")
pytestmark = pytest.mark.skipif(not TARBALL, reason="FPPROBE_TARBALL is not set")


def test_it_explains_a_slowdown_with_no_setting_but_its_path(user):
    user.run("tar", "-xf", os.path.abspath(TARBALL))
    (prefix,) = user.folder.iterdir()
    user.use(prefix)
    nvcc = [shutil.which("nvcc"), "-arch=native", f"-I{user.root}"]
    source = user.root / "samples/debug_build.cu"
    user.run(*nvcc, source, "-o", "a")
    user.run(*nvcc, source, "-o", "b", "-G")

    user.variables = {"PATH": "/usr/bin:/bin"}
    library = next(prefix.glob("lib*/libfpprobe.so"))
    user.run("./a", CUDA_INJECTION64_PATH=library, FPPROBE_OUTPUT="a.pb")
    user.record("b.traces", "./b")
    # Host time is left out: the machine's other work would decide it.
    report = user.report("a.pb", "b.traces", "--kernel=.")
    assert (report["verdict"], report["causes"][0]["id"]) == ("slower", "debug-build")
