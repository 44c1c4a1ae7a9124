"""Trains a small transformer in bfloat16, and runs PyTorch's operators on normal data."""

import torch
from checksum import print_checksum
from torch.nn import functional

torch.manual_seed(1)
torch.set_default_device("cuda")
WIDTH, LENGTH, WORDS = 256, 200, 1000


def train():
    layer = torch.nn.TransformerEncoderLayer(WIDTH, 4, 1024, activation="gelu", batch_first=True)
    embed, head = torch.nn.Embedding(WORDS, WIDTH), torch.nn.Linear(WIDTH, WORDS)
    optimizer = torch.optim.AdamW(torch.nn.ModuleList([embed, layer, head]).parameters())
    tokens = torch.randint(WORDS, (8, LENGTH))
    mask = torch.nn.Transformer.generate_square_subsequent_mask(LENGTH)
    for _ in range(3):
        with torch.autocast("cuda", torch.bfloat16):
            logits = head(layer(embed(tokens), mask))
            loss = functional.cross_entropy(logits.flatten(0, 1), tokens.flatten())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], 1.0)
        optimizer.step()
        optimizer.zero_grad()
    assert loss.isfinite()


def attend(x):
    heads = x[:, :64].contiguous().view(1, 3, -1, 64)
    return functional.scaled_dot_product_attention(heads, heads, heads, is_causal=True)


def operators(dtype):
    x = torch.randn(777, 333, dtype=dtype, requires_grad=True)
    hidden = torch.ones(777, 333, dtype=torch.bool).triu(1)
    lowest = torch.zeros(777, 333).masked_fill(hidden, torch.finfo(torch.float32).min).to(dtype)
    images = x.view(7, 3, 111, 111)
    results = [
        (x * 40).softmax(-1),
        # Most of the rows in these kernels' blocks are padding.
        *(x[:rows, :width].softmax(-1) for rows, width in [(1, 333), (3, 10), (5, 100), (777, 7)]),
        *(x[:rows, :width].log_softmax(-1) for rows, width in [(1, 333), (3, 10)]),
        x.masked_fill(hidden, -torch.inf).softmax(-1),
        (x + lowest + lowest).softmax(-1),
        *(f(x, 0) for f in (torch.log_softmax, torch.logsumexp, torch.var, torch.cumsum)),
        *(f(x * 40) for f in (torch.sigmoid, torch.tanh, functional.silu, functional.softplus)),
        *(f(x) for f in (functional.gelu, functional.elu, functional.mish, functional.normalize)),
        *(f(x) for f in (torch.erf, torch.expm1, torch.sin, torch.atan, torch.asinh, torch.std)),
        *(f(x.abs() + 0.1) for f in (torch.log, torch.log1p, torch.sqrt, torch.rsqrt)),
        (x.abs() + 0.1) ** 1.7,
        functional.layer_norm(x, (333,)),
        functional.rms_norm(x, (333,)),
        functional.batch_norm(images, None, None, training=True),
        functional.group_norm(images, 3),
        functional.avg_pool2d(images, 3),
        functional.max_pool2d(images, 3),
        x[torch.randint(777, (2000,))],
        x @ x.T,
        attend(x),
    ]
    for result in results:
        (gradient,) = torch.autograd.grad(result, x, torch.randn_like(result))
        assert result.isfinite().all()
        assert gradient.isfinite().all()
    return torch.cat([result.detach().float().flatten() for result in results])


outputs = [operators(dtype) for dtype in (torch.float32, torch.bfloat16, torch.float16)]
train()
print_checksum("outputs", torch.cat(outputs).cpu().numpy())
