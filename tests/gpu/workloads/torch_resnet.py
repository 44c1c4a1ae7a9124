"""Trains ResNet-18 on random images, deterministically: torch_resnet.py STEPS [BATCH SIDE]."""

import os
import sys

import torch
import torchvision
from checksum import print_checksum

# cuBLAS reads it when the first handle is made, and is deterministic only with it.
os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
torch.use_deterministic_algorithms(True, warn_only=True)
torch.backends.cudnn.deterministic = True
torch.utils.deterministic.fill_uninitialized_memory = False
torch.set_num_threads(1)
torch.manual_seed(0)

batch, side = map(int, sys.argv[2:] or (32, 128))
model = torchvision.models.resnet18(num_classes=100).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01, momentum=0.9)
images = torch.randn(batch, 3, side, side).cuda()
labels = torch.randint(100, (batch,)).cuda()

losses = []
for _ in range(int(sys.argv[1])):
    optimizer.zero_grad()
    loss = torch.nn.functional.cross_entropy(model(images), labels)
    loss.backward()
    optimizer.step()
    losses.append(loss.item())

print_checksum("losses", torch.tensor(losses).numpy())
print_checksum(
    "weights", torch.cat([p.detach().cpu().flatten() for p in model.parameters()]).numpy()
)
