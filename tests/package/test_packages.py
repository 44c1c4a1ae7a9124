"""The tarball and the .deb, and installation for the whole system."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from tests.gpu.rig import manual

pytestmark = pytest.mark.skipif(not shutil.which("dpkg"), reason="needs dpkg")

# What the script changes under these folders is seen by it alone, and vanishes with it.
OVERLAY = """
    mkdir layers && mount -t tmpfs tmpfs layers
    for top in etc usr var; do
      mkdir layers/$top layers/$top.work
      mount -t overlay overlay -o lowerdir=/$top,upperdir=layers/$top,workdir=layers/$top.work /$top
    done
"""


def in_scratch_system(user, script, *arguments):
    command = ["unshare", "--mount", "sh", "-ec"]
    probe = subprocess.run([*command, OVERLAY], cwd=user.folder, capture_output=True)
    if os.geteuid() != 0 or probe.returncode != 0:
        pytest.skip("needs root, and a mount namespace with overlays")
    (user.folder / "layers").rmdir()
    return user.run(*command, OVERLAY + script, "sh", *arguments)[0]


def assert_bare_name_records_after(user, install, argument):
    script = f"""
        rm -f /usr/lib/libfpprobe.so /usr/lib/*/libfpprobe.so /usr/local/lib/libfpprobe.so
        export CUDA_INJECTION64_PATH=libfpprobe.so
        FPPROBE_OUTPUT=before.pb "$2" x || true
        {install} >&2
        FPPROBE_OUTPUT=after.pb "$2" x
        fpprobe-analyze after.pb --format=json
    """
    report = json.loads(in_scratch_system(user, script, argument, user.program))
    user.record("direct", user.program, "x")
    assert report["kernels"] == user.report("direct")["kernels"] != []
    assert not (user.folder / "before.pb").exists()


def test_the_tarball_works_when_unpacked_as_the_manual_says(user, packages):
    (tarball,) = packages.glob("*.tar.gz")
    with tarfile.open(tarball) as archive:
        assert [member.name for member in archive if not member.mode & 0o004] == []
    shutil.copy(tarball, user.folder)
    steps = manual.usage(user.root / "docs/install.md", "tar -xf")
    launcher = user.run("sh", "-ec", "\n".join([*steps, "command -v fpprobe"]))[0]
    assert launcher.startswith(f"{user.folder}/")
    user.use(Path(launcher).parents[1])
    user.assert_explains_a_slowdown()


def test_the_bare_name_works_after_the_deb(user, packages):
    (deb,) = packages.glob("*.deb")
    assert_bare_name_records_after(user, 'dpkg --no-triggers --install "$1"', deb)


def test_the_bare_name_works_after_cmake_install(user):
    assert_bare_name_records_after(user, 'cmake --install "$1" --prefix /usr/local', user.build)


@pytest.mark.parametrize(
    ("flags", "fault"),
    [
        ([], None),
        (["-DCALL=reallocarray(0, 1, 1)"], "needs symbols of GLIBC_2.26"),
        (["-Wl,--no-as-needed", "-lz"], "needs the library [libz.so.1]"),
        (["-Wl,-rpath,/nowhere"], "needs the search path [/nowhere]"),
    ],
)
def test_the_check_for_portability_finds_each_fault(user, flags, fault):
    source = "#include <stdlib.h>\n#ifndef CALL\n#define CALL malloc(1)\n#endif\n"
    source += "void* Allocate(void) { return CALL; }\n"
    user.run("cc", "-shared", "-fPIC", "-o", "some.so", "-xc", "-", *flags, stdin=source)
    _, err = user.run(user.root / "scripts/check-portable", "2.25", ".", status=1 if fault else 0)
    assert fault in err if fault else err == ""
