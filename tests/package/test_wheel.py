"""The wheel, installed into a new virtual environment."""

import shutil
import sys

import pytest

from tests.launcher.test_runners import PYTHON_TESTS, make_python_build


@pytest.fixture
def environment(user, prefix):
    # Only the system's pytest is taken from outside.
    user.run(sys.executable, "-m", "venv", "--without-pip", "--system-site-packages", "venv")
    tree = shutil.copytree(prefix, user.folder / "tree")
    user.run("strip", *tree.glob("bin/*"), tree / "lib/libfpprobe.so")
    user.run(user.root / "scripts/make-wheel", tree, "linux_x86_64", ".")
    shutil.rmtree(tree)
    (wheel,) = user.folder.glob("fpprobe-*-py3-none-linux_x86_64.whl")
    user.run("venv/bin/python", "-m", "pip", "install", "--no-index", wheel)
    user.use(user.folder / "venv")
    return user.folder / "venv"


def test_pip_installs_the_commands_and_the_plugin_and_removes_them(user, environment):
    user.assert_explains_a_slowdown()

    python = environment / "bin/python"
    for name, path in (("plain", []), ("replaced", ["env", "PYTHONPATH=."])):
        user.record(name, *path, python, *make_python_build(user, name)[1:])
        tests = {test["name"].replace(f"{name}/", "") for test in user.report(name)["tests"]}
        assert tests == set(PYTHON_TESTS)

    user.run(python, "-m", "pip", "uninstall", "--yes", "fpprobe")
    assert [path for path in environment.rglob("*fpprobe*") if path.is_file()] == []
