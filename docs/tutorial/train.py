"""The model of docs/python.md: one attention layer, trained on random data."""

import sys

import torch
from torch import nn

WIDTH, HEADS = 1024, 16
BY_HAND = "--by-hand" in sys.argv


class Attention(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH)
        self.out = nn.Linear(WIDTH, WIDTH)

    def forward(self, x):
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if BY_HAND:
            y = (q @ k.mT / q.size(-1) ** 0.5).softmax(-1) @ v
        else:
            y = nn.functional.scaled_dot_product_attention(q, k, v)
        return self.out(y.transpose(1, 2).flatten(2))


model = Attention().to("cuda", torch.bfloat16)
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
batch = torch.randn(8, 2048, WIDTH, device="cuda", dtype=torch.bfloat16)
for _ in range(30):
    loss = nn.functional.mse_loss(model(batch), batch)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
