"""Trains a four-layer Llama in bfloat16, from random weights, on 8 sequences of 1,024 tokens."""

import torch
import transformers

STEPS = 15

torch.manual_seed(1)
sizes = transformers.LlamaConfig(
    hidden_size=1024,
    intermediate_size=2816,
    num_hidden_layers=4,
    num_attention_heads=16,
    use_cache=False,
)
with torch.device("cuda"):
    model = transformers.LlamaForCausalLM(sizes).bfloat16()
    tokens = torch.randint(sizes.vocab_size, (8, 1024))
optimizer = torch.optim.AdamW(model.parameters(), fused=True)
for _ in range(STEPS):
    model(tokens, labels=tokens).loss.backward()
    optimizer.step()
    optimizer.zero_grad()
torch.cuda.synchronize()
