"""Updates weights in place with torch.compile, whose Triton kernels use PyTorch's allocator."""

import torch
from checksum import print_checksum

torch.set_num_threads(1)
torch.manual_seed(0)
weights = torch.randn(2048, 1024, device="cuda", dtype=torch.bfloat16)
inputs = torch.randn(4096, 2048, device="cuda", dtype=torch.bfloat16)
moments = torch.ones(2048, 1024, device="cuda")


@torch.compile
def step(weights, moments):
    gradient = (inputs.T @ (inputs @ weights).softmax(dim=1)).float()
    moments.mul_(0.9).add_(gradient * gradient)
    weights.sub_((0.01 * gradient / (moments.sqrt() + 1e-8)).bfloat16())


for _ in range(4):
    step(weights, moments)
print_checksum("weights", weights.float().cpu().numpy())
print_checksum("moments", moments.cpu().numpy())
