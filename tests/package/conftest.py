"""The launcher tests' user, with an installation in place of the build."""

import json
import subprocess

import pytest

from tests.launcher.conftest import BUILD, User


class Installer(User):
    def use(self, prefix):
        self.launcher = prefix / "bin/fpprobe"
        self.analyzer = prefix / "bin/fpprobe-analyze"

    def assert_explains_a_slowdown(self):
        """Both sides are recorded by the library that lies beside the launcher."""
        run = f"echo \"$CUDA_INJECTION64_PATH\" > library; '{self.program}' x"
        options = ["--kernel=.", "--format=json", "--runs=1", "--no-counts"]
        report = json.loads(self.fpprobe("compare", *options, run, f"export SLOW=x; {run}")[0])
        assert (report["verdict"], report["delta_ns"]) == ("slower", 4_000_000)
        library = (self.folder / "library").read_text()
        assert library.startswith(f"{self.launcher.parents[1]}/lib")


@pytest.fixture
def user(tmp_path):
    return Installer(tmp_path)


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """An installation that has been moved since."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "déjà moved")


@pytest.fixture(scope="session")
def packages(tmp_path_factory):
    """A folder with the tarball and the .deb."""
    folder = tmp_path_factory.mktemp("packages")
    quickly = ["-D", "CPACK_DEBIAN_COMPRESSION_TYPE=zstd"]
    command = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder, *quickly]
    subprocess.run(command, check=True, umask=0o077)
    return folder
