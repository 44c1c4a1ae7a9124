"""PyTorch, Triton, CuPy and JAX run with unchanged output and give a sensible report."""

import pytest
from rig.python_workload import python_workload
from rig.workspace import explain

# The script with its arguments, the packages that it needs, and a kernel that it launches.
FRAMEWORKS = {
    "pytorch": (["torch_resnet.py", "5"], ["torch", "torchvision"], "max_pool_forward"),
    # cuDNN's backward kernel uses every uniform predicate.
    "attention": (["torch_attention.py"], ["torch"], "bprop"),
    "triton": (["triton_softmax.py"], ["torch", "triton"], "row_softmax"),
    "cupy": (["cupy_diffusion.py"], ["cupy"], "radiate"),
    "jax": (["jax_descent.py"], ["jax"], "fusion"),
}


@pytest.fixture(scope="module")
def runs(workspace):
    def run(name):
        words, packages, _ = FRAMEWORKS[name]
        return workspace.run_in_all_modes(name, python_workload(words, packages))

    return workspace.start(run, FRAMEWORKS)


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_output_is_unchanged(runs, name):
    runs[name].result().assert_same_output()


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_every_kernel_has_its_time_and_mix(workspace, name):
    words, packages, _ = FRAMEWORKS[name]
    kernels = explain(workspace.record(name, python_workload(words, packages)).path)["kernels"]
    assert any(FRAMEWORKS[name][2] in kernel["mangled_name"] for kernel in kernels)
    for kernel in kernels:
        assert kernel["a"]["median_ns"] > 0, kernel["name"]
        assert kernel["a"]["instructions"]["total"] > 0, kernel["name"]


@pytest.mark.probes
@pytest.mark.parametrize("name", FRAMEWORKS)
def test_kernels_were_probed(runs, name):
    result = runs[name].result()
    # Attention's kernels use setmaxnreg, and leave exact twins no registers.
    for recording in [result.auto] if name == "attention" else [result.auto, result.count]:
        trace = recording.trace
        print(recording.path.name, len(trace.probed_kernels()), "probed;", trace.unprobed_kernels())
        assert any(FRAMEWORKS[name][2] in kernel for kernel in trace.probed_kernels())
