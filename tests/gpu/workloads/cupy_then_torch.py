"""Starts CUDA before PyTorch, which needs its own libcupti, has been imported."""

import importlib

import cupy

print(cupy.arange(4).sum())
print(importlib.import_module("torch").ones(4, device="cuda").sum().item())
