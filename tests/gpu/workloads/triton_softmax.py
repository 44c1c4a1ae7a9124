"""A row softmax in Triton."""

import torch
import triton
import triton.language as tl
from checksum import print_checksum

ROWS = 512
COLUMNS = 1000


@triton.jit
def row_softmax(source, target, columns, width: tl.constexpr):
    lanes = tl.arange(0, width)
    offsets = tl.program_id(0) * columns + lanes
    logits = tl.load(source + offsets, mask=lanes < columns, other=-1e30)
    weights = tl.exp(logits - tl.max(logits, axis=0))
    tl.store(target + offsets, weights / tl.sum(weights, axis=0), mask=lanes < columns)


torch.set_num_threads(1)
torch.manual_seed(0)
# Wide enough that some weights are subnormal.
inputs = (20 * torch.randn(ROWS, COLUMNS)).cuda()
outputs = torch.empty_like(inputs)
for _ in range(20):
    row_softmax[(ROWS,)](inputs, outputs, COLUMNS, width=1024)
    torch.cuda.synchronize()
print_checksum("softmax", outputs.cpu().numpy())
