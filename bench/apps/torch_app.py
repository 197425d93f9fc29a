"""Functions that PyTorch compiles at their first use."""

import torch

line = torch.linspace(0.1, 0.9, 500, device="cuda")
functions = [torch.special.i0e, torch.special.ndtri, torch.erfc, torch.exp2]
values = [function(line) for function in functions]
values += [function(line * 1j + 1).real for function in [torch.sin, torch.atanh]]
print([round(value.sum().item(), 2) for value in values])
