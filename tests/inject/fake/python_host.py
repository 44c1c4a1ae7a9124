"""A CUDA program for the made-up driver: python_host.py LIBCUDA CUBIN SCENE.

A scene that launches from a known place prints the stack there as Python itself sees it.
"""

import asyncio
import ctypes
import os
import sys
import threading
import time
import traceback

cuda = ctypes.CDLL(sys.argv[1])  # Its calls give up the GIL.
module = ctypes.c_void_p()


def start():
    cuda.cuInit(0)
    cuda.cuDevicePrimaryCtxRetain(ctypes.byref(ctypes.c_void_p()), 0)
    with open(sys.argv[2], "rb") as cubin:
        cuda.cuModuleLoadData(ctypes.byref(module), cubin.read())


def kernel(name):
    function = ctypes.c_void_p()
    cuda.cuModuleGetFunction(ctypes.byref(function), module, name.encode())
    return function


def tell(name):
    frames = [
        f"{f.f_code.co_filename}:{line}:{getattr(f.f_code, 'co_qualname', f.f_code.co_name)}"
        for f, line in traceback.walk_stack(sys._getframe(1))
    ]
    sys.stdout.buffer.write(os.fsencode(" ".join([name, *frames]) + "\n"))


def launch(name):
    return tell(name), cuda.cuLaunchKernel(kernel(name), 1, 1, 1, 32, 1, 1, 0, None, None, None)


class Layer:
    def __init__(self, name):
        launch(name)

    def forward(self):
        yield [launch(name) for name in ["in_a_generator"]]


def make_layers():
    # Once it is hot, the interpreter calls a constructor through a frame of its own.
    class Quiet:
        def __init__(self, turn):
            if turn == 99:
                launch("in_a_hot_constructor")

    for turn in range(100):
        Quiet(turn)


async def coroutine():
    await asyncio.sleep(0)
    launch("in_a_coroutine")


def shapes():
    list(Layer("in_a_constructor").forward())
    make_layers()
    asyncio.run(coroutine())
    sorted([1], key=lambda _: launch("called_from_c"))
    thread = threading.Thread(target=launch, args=["in_a_thread"])
    thread.start()
    thread.join()
    for index, file in enumerate(["modèle.py", "模型.py", "🐍.py", os.fsdecode(b"\xff.py")]):
        source = "x = 1\n" * 300 + "\n" * 5000 + f"while x:\n  x = 0\n  launch(\n'text{index}')"
        exec(compile(source, file, "exec"), {"launch": launch})
    for _ in range(3):
        (tell("cuCtxSynchronize"), cuda.cuCtxSynchronize())


def shutdown():
    def launch_for_ever(number):
        def deep(depth, name):
            if depth:
                return deep(depth - 1, name)
            return cuda.cuLaunchKernel(kernel(name), 1, 1, 1, 32, 1, 1, 0, None, None, None)

        # Every first launch of a kernel is sampled.
        for count in range(10**9):
            deep(200, f"daemon{number}_{count}")

    for number in range(4):
        threading.Thread(target=launch_for_ever, args=[number], daemon=True).start()
    time.sleep(0.05)
    if os.fork() == 0:
        # A launch takes locks of the made-up driver, which the fork may have left held.
        cuda.cuMemcpyHtoD_v2(0, None, 8)
        os._exit(0)
    assert os.wait()[1] == 0


def training():
    import gc
    import weakref

    import torch

    torch.backends.mkldnn.enabled = False
    ctypes.c_void_p.in_dll(ctypes.CDLL(None), "kernel_of_products").value = kernel("gemm").value
    x, w = torch.ones(8, 8, requires_grad=True), torch.ones(8, 8)
    hidden = (tell("first"), torch.nn.functional.linear(x, w, w[0]))[1]
    hidden = (tell("second"), hidden @ w)[1]
    saved = weakref.ref(w)
    hidden.sum().backward(retain_graph=True)
    # A reference that the recorder kept to a step would keep the tensors that it saved.
    del hidden, w
    gc.collect()
    assert saved() is None


start()
globals()[sys.argv[3]]()
