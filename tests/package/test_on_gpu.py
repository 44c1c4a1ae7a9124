"""FPPROBE_TARBALL, unpacked on a machine with a GPU, explains a real slowdown. Needs no build."""

import json
import os
import shutil

import pytest

TARBALL = os.environ.get("FPPROBE_TARBALL")
pytestmark = pytest.mark.skipif(not TARBALL, reason="FPPROBE_TARBALL is not set")


def test_it_explains_a_slowdown_with_no_setting_but_its_path(user):
    user.run("tar", "-xf", os.path.abspath(TARBALL))
    (prefix,) = user.folder.iterdir()
    user.use(prefix)
    nvcc = [shutil.which("nvcc"), "-arch=native", "-lineinfo", f"-I{user.root}"]
    source = user.root / "samples/precise_math.cu"
    user.run(*nvcc, source, "-o", "a", "--use_fast_math")
    user.run(*nvcc, source, "-o", "b")

    user.variables = {"PATH": "/usr/bin:/bin"}
    library = next(prefix.glob("lib*/libfpprobe.so"))
    for side in "ab":
        user.run(f"./{side}", CUDA_INJECTION64_PATH=library, FPPROBE_OUTPUT=f"{side}.pb")
    compared = json.loads(user.fpprobe("compare", "--format=json", "./a", "./b")[0])
    for report in user.report("a.pb", "b.pb"), compared:
        cause = report["causes"][0]
        assert (report["verdict"], cause["id"]) == ("slower", "precise-math")
        assert cause["source"][0]["file"].endswith("precise_math.cu")
