"""timed_training.py SCRIPT ARGUMENT... runs a PyTorch script and prints its steady step's time.

Importing PyTorch takes longer, and varies more, than any tool's cost. So it is done first, without
touching CUDA, and the script begins at stdin's first line or its end. With TURN_STEPS, it waits for
another line after each so many steps, and prints their time. TORCH_PROFILE names a file for
torch.profiler.
"""

import importlib
import itertools
import os
import runpy
import statistics
import sys
import time
from pathlib import Path

# Lets PyTorch look for a GPU without initialising CUDA.
os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] = "1"

import torch
from torch.optim.optimizer import register_optimizer_step_post_hook


def take_turns(steps: int) -> None:
    ends: list[float] = []

    def end_step(*_: object) -> None:
        ends.append(time.monotonic())
        # The step after a wait finds the caches cold, and is left out.
        if len(ends) > steps:
            print(f"turn {(ends[-1] - ends[0]) / steps * 1e3:.4f} ms", flush=True)
            ends.clear()
            sys.stdin.readline()

    register_optimizer_step_post_hook(end_step)


def main() -> None:
    for module in ["torch._dynamo", "torch._inductor.config", "torchvision"]:
        importlib.import_module(module)
    print("ready", flush=True)
    sys.stdin.readline()
    print(f"began {time.monotonic():.6f} s", flush=True)

    if turn_steps := os.environ.get("TURN_STEPS"):
        take_turns(int(turn_steps))
    ends: list[float] = []
    register_optimizer_step_post_hook(lambda *_: ends.append(time.monotonic()))
    sys.argv = sys.argv[1:]
    sys.path.insert(0, str(Path(sys.argv[0]).parent))
    if output := os.environ.get("TORCH_PROFILE"):
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
            runpy.run_path(sys.argv[0], run_name="__main__")
        profile.export_chrome_trace(output)
    else:
        runpy.run_path(sys.argv[0], run_name="__main__")
    steps = [end - start for start, end in itertools.pairwise(ends[len(ends) // 2 :])]
    # A median would pass over the steps that a tool traces, if it traces only some.
    print(f"elapsed {statistics.mean(steps) * 1e3:.4f} ms")


if __name__ == "__main__":
    main()
