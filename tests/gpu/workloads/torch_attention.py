"""Fused attention and its gradients. That of the queries is left out: atomics add it up."""

import torch
from checksum import print_checksum

torch.manual_seed(0)
queries, keys, values = (
    torch.randn(4, 16, 1024, 64, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    for _ in range(3)
)
with torch.nn.attention.sdpa_kernel(torch.nn.attention.SDPBackend.CUDNN_ATTENTION):
    for _ in range(6):
        mixed = torch.nn.functional.scaled_dot_product_attention(
            queries, keys, values, is_causal=True
        )
        mixed.square().sum().backward()
for name, tensor in (("mixed", mixed), ("keys", keys.grad), ("values", values.grad)):
    assert tensor is not None
    print_checksum(name, tensor.detach().float().cpu().numpy())
