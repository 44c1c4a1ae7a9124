"""`cmake --install` into a prefix that is then moved, and `find_package` on it."""

import re
import shutil
import sys

import pytest


def test_it_records_and_explains(user, prefix):
    user.use(prefix)
    user.assert_explains_a_slowdown()


def test_the_shipped_example_is_explained(user, prefix):
    user.use(prefix)
    traces = prefix / "share/doc/fpprobe/samples/traces/precise-math"
    assert user.report(traces / "a.pb", traces / "b.pb")["causes"][0]["id"] == "precise-math"


def test_pytest_finds_the_plugin(user, prefix):
    user.use(prefix)
    shutil.copy(
        user.root / "tests/launcher/suites/made_up_python_tests.py", user.folder / "test.py"
    )
    user.record("a", sys.executable, "-m", "pytest", "test.py::test_sized")
    assert "test.py::test_sized[small]" in [test["name"] for test in user.report("a")["tests"]]


def test_the_schema_decodes_a_trace(user, prefix):
    trace = user.root / "samples/traces/precise-math/a.pb"
    decode = 'protoc --decode fpprobe.Trace -I "$0" fpprobe.proto < "$1"'
    assert "format_version: 1" in user.run("sh", "-c", decode, prefix / "share/fpprobe", trace)[0]


@pytest.mark.parametrize(
    ("page", "word"),
    [
        ("man1/fpprobe.1", "doctor"),
        ("man1/fpprobe-analyze.1", "--fail-if-slower"),
        ("man7/libfpprobe.7", "FPPROBE_OUTPUT"),
    ],
)
def test_the_man_pages_are_there(user, prefix, page, word):
    assert word in user.run("groff", "-man", "-Tascii", "-P-cbou", prefix / "share/man" / page)[0]


def test_no_text_file_holds_a_path_of_this_build(user, prefix):
    paths = [f"--regexp={path}/" for path in (user.root, user.build, prefix.parent)]
    user.run("grep", "-rIF", *paths, prefix, status=1)


@pytest.mark.skipif(not shutil.which("dpkg-query"), reason="licences come from dpkg")
def test_every_archive_that_is_linked_in_has_its_licence(user, prefix):
    if not (user.build / "build.ninja").exists():
        pytest.skip("reads the link commands from Ninja")
    products = ["bin/fpprobe", "bin/fpprobe-analyze", "lib/libfpprobe.so"]
    commands, _ = user.run("ninja", "-C", user.build, "-t", "commands", "-s", *products)
    owners, _ = user.run("dpkg-query", "--search", *set(re.findall(r" (/usr/\S+\.a)\b", commands)))
    linked = {line.partition(":")[0] for line in owners.splitlines()}
    headers = {"libcli11-dev", "libprotozero-dev", "libxxhash-dev", "nlohmann-json3-dev"}
    licences = prefix / "share/doc/fpprobe/licences"
    assert linked | headers | {"libstdc++6"} <= {file.stem for file in licences.glob("*.txt")}
    assert "libdw-dev.txt: source package elfutils " in (licences / "SOURCES").read_text()
    assert "LESSER GENERAL PUBLIC" in (licences / "common-licenses/LGPL-3").read_text()


def configure_project(user, prefix, text, status=0):
    head = "cmake_minimum_required(VERSION 3.22)\nproject(consumer NONE)\nenable_testing()\n"
    (user.folder / "CMakeLists.txt").write_text(head + text)
    return user.run("cmake", "-GNinja", "-Bout", f"-DCMAKE_PREFIX_PATH={prefix}", status=status)


def test_find_package_gives_targets_gates_and_the_schema(user, prefix):
    text = f"""
        find_package(fpprobe REQUIRED COMPONENTS library analyzer launcher)
        set(app {user.program})
        set(few FAIL_IF_SLOWER 5 OPTIONS --kernel=. --runs=1 --no-counts)
        fpprobe_add_comparison(same BASELINE ${{app}} x CANDIDATE ${{app}} y ${{few}})
        fpprobe_add_comparison(slower BASELINE ${{app}} x CANDIDATE ${{app}} z ${{few}})
        add_test(NAME record COMMAND env FPPROBE_OUTPUT=a.pb
                 CUDA_INJECTION64_PATH=$<TARGET_FILE:fpprobe::library> ${{app}} x)
        add_test(NAME analyze COMMAND fpprobe::analyzer a.pb)
        add_test(NAME schema COMMAND grep "message Trace" ${{fpprobe_SCHEMA}})
    """
    configure_project(user, prefix, text)
    out, _ = user.run("ctest", "--test-dir", "out", "-V", SLOW="z", status=8)
    assert re.findall(r"(\w+) \(Failed\)", out) == ["slower"]
    assert "out of 5" in out
    assert "--fail-if-slower 5: tripped" in out
    assert f"{prefix}/bin/fpprobe" in out


def test_find_package_knows_the_programs_version(user, prefix):
    user.use(prefix)
    version = user.fpprobe("--version")[0].split()[1]
    configure_project(user, prefix, f"find_package(fpprobe {version} EXACT REQUIRED)")
    _, err = configure_project(user, prefix, "find_package(fpprobe 99 REQUIRED)", status=1)
    assert f"version: {version}" in err


def test_find_package_names_a_missing_component(user, prefix):
    partial = shutil.copytree(prefix, user.folder / "partial")
    for file in partial.glob("**/cmake/fpprobe/fpprobe_l*"):
        file.unlink()
    configure_project(user, partial, "find_package(fpprobe REQUIRED analyzer)")
    _, err = configure_project(user, partial, "find_package(fpprobe REQUIRED library)", status=1)
    assert "This installation has no library." in err
