"""Runs a small model with one common mistake, or without it: torch_mistakes.py MISTAKE a|b.

A comment names the mistake on each line that may be blamed for it.
"""

import sys

import torch
from torch import nn
from torch.nn import functional

MISTAKE = sys.argv[1]
WIDTH, HEADS, STEPS = 1024, 8, 20


def makes(mistake):
    return sys.argv[1:] == [mistake, "b"]


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.project = nn.Linear(WIDTH, 3 * WIDTH)

    def forward(self, x):
        q, k, v = self.project(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if makes("attention"):
            scores = q @ k.mT * q.shape[-1] ** -0.5  # attention
            mixed = scores.softmax(-1) @ v  # attention
        else:
            mixed = functional.scaled_dot_product_attention(q, k, v)
        return mixed.transpose(1, 2).flatten(2)


class Gate(nn.Module):
    def forward(self, x):
        x = x * torch.rsqrt(x.square().mean(-1, keepdim=True) + 1e-6)  # compile
        return 0.5 * x * (1 + torch.tanh(0.8 * (x + 0.04 * x * x * x)))  # compile


class Transformer(nn.Module):
    def __init__(self, words):
        super().__init__()
        self.embed = nn.Embedding(words, WIDTH)
        self.attentions = nn.ModuleList(Attention() for _ in range(3))
        self.gate = Gate()
        self.head = nn.Linear(WIDTH, words, bias=False)

    def forward(self, tokens):
        x = self.embed(tokens)
        for attention in self.attentions:
            x = x + self.gate(attention(x))  # compile
        return self.head(x)  # vocabulary float32


def language_step():
    model = Transformer(24001 if makes("vocabulary") else 24000)
    model.to(torch.float32 if makes("float32") else torch.bfloat16)
    if MISTAKE == "compile" and not makes("compile"):
        model.gate.compile()
    batch = (1, 64) if MISTAKE in ("graph", "adamw") else (4, 2048)
    tokens = torch.randint(24000, batch)
    if MISTAKE == "graph":
        return torch.no_grad()(lambda: model(tokens))  # graph
    optimizer = torch.optim.AdamW(model.parameters(), fused=not makes("adamw") or None)
    log = []

    def step():
        functional.cross_entropy(model(tokens).flatten(0, 1), tokens.flatten()).backward()
        optimizer.step()  # adamw
        if MISTAKE == "item":
            norms = (weight.grad.norm() for weight in model.parameters())
            log.append([norm.item() if makes("item") else norm for norm in norms])  # item
        optimizer.zero_grad()

    return step


def convolution_step():
    layout = torch.contiguous_format if makes("channels_last") else torch.channels_last
    layers = [(nn.Conv2d(64, 64, 3, padding=1), nn.BatchNorm2d(64), nn.ReLU()) for _ in range(4)]
    model = nn.Sequential(*sum(layers, ())).to(torch.bfloat16, memory_format=layout)
    images = torch.randn(64, 64, 112, 112).to(torch.bfloat16, memory_format=layout)
    return lambda: model(images).mean().backward()  # channels_last


def captured(step):
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph.replay


torch.manual_seed(0)
with torch.device("cuda"):
    step = convolution_step() if MISTAKE == "channels_last" else language_step()
step()
if MISTAKE == "graph" and not makes("graph"):
    step = captured(step)
for _ in range(STEPS * (8 if MISTAKE in ("graph", "item", "adamw") else 1)):
    step()  # graph
torch.cuda.synchronize()
