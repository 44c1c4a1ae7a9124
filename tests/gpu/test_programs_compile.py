"""The GPU tests' programs still compile, which a machine without a GPU can check too."""

import pytest
from rig.kernel_generator import generate
from rig.workspace import PROGRAMS

pytestmark = pytest.mark.no_gpu


def assert_compiles_to_ptx(workspace, source):
    ptx = workspace.compile(f"{source.stem}.ptx", source, "-ptx", code="compute").read_text()
    assert ".target sm_" in ptx
    return ptx


@pytest.mark.parametrize("source", sorted(PROGRAMS.glob("*.cu")), ids=lambda source: source.stem)
def test_program_compiles(workspace, source):
    assert_compiles_to_ptx(workspace, source)


def test_generated_kernels_compile_and_have_every_feature(workspace):
    source = workspace.path("generated.cu")
    source.write_text(generate(0, 30, managed=True))
    ptx = assert_compiles_to_ptx(workspace, source)
    assert ptx.count(".entry ") == 30
    features = ["bar.sync", "shfl.sync", "atom.", "call", "div.rn.f32", "fma.rn.f64", ".managed"]
    spaces = [f"ld.{space}" for space in ("const", "global", "shared")] + ["st.local"]
    assert [feature for feature in features + spaces if feature not in ptx] == []


def test_the_seed_decides_the_generated_program():
    assert generate(1, 5) == generate(1, 5)
    assert generate(1, 5) != generate(2, 5).replace("generated_2", "generated_1")
