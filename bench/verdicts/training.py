"""Trains a perceptron in PyTorch. The argument is the batch: a small one is limited by the host."""

import sys
import time

import torch

STEPS = 120
WIDTH = 1024


def main(batch: int) -> None:
    layers = [(torch.nn.Linear(WIDTH, WIDTH, device="cuda"), torch.nn.GELU()) for _ in range(4)]
    model = torch.nn.Sequential(*(layer for pair in layers for layer in pair))
    weights = list(model.parameters())
    inputs = torch.randn(batch, WIDTH, device="cuda")

    def train(steps: int) -> None:
        for _ in range(steps):
            gradients = torch.autograd.grad(model(inputs).square().mean(), weights)
            with torch.no_grad():
                for weight, gradient in zip(weights, gradients, strict=True):
                    weight.sub_(gradient, alpha=1e-3)
        torch.cuda.synchronize()

    train(1)
    start = time.perf_counter()
    train(STEPS - 1)
    print(f"elapsed {(time.perf_counter() - start) * 1e3:.4f} ms", file=sys.stderr)


if __name__ == "__main__":
    main(int(sys.argv[1]))
