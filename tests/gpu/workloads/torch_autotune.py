"""Lets cuDNN time its algorithms for two convolutions, then uses the winners."""

import torch

torch.backends.cudnn.benchmark = True
torch.set_num_threads(1)
model = torch.nn.Sequential(
    torch.nn.Conv2d(32, 64, 3, padding=1), torch.nn.ReLU(), torch.nn.Conv2d(64, 64, 3, stride=2)
).cuda()
images = torch.randn(16, 32, 56, 56).cuda()
for _ in range(40):
    model(images).sum().backward()
    torch.cuda.synchronize()
