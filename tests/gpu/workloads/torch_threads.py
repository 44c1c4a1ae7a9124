"""Trains in several threads, forks, and exits while daemon threads are still launching."""

import itertools
import os
import threading
import time

import cupy
import torch
from checksum import print_checksum

torch.manual_seed(0)
weights = [torch.randn(256, 256).cuda().requires_grad_() for _ in range(4)]


def train(weight):
    for _ in range(50):
        (weight.tanh() * weight).sum().backward()
        with torch.no_grad():
            weight -= 0.01 * weight.grad
        weight.grad = None


def launch_for_ever(values):
    """With CuPy, since PyTorch itself aborts if the interpreter ends in one of its operators."""
    for turn in itertools.count():
        values[: 1 << turn % 20] += 1


threads = [threading.Thread(target=train, args=[weight]) for weight in weights]
for thread in threads:
    thread.start()
if (child := os.fork()) == 0:
    os._exit(0)
assert os.waitpid(child, 0)[1] == 0
for thread in threads:
    thread.join()
print_checksum("weights", torch.stack(weights).detach().cpu().numpy())
for _ in range(2):
    threading.Thread(target=launch_for_ever, args=[cupy.ones(1 << 20)], daemon=True).start()
time.sleep(1)
