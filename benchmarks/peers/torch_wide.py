"""Time PyTorch on a wide network and SOAP, with rows and first weights from a file."""

import json
import math
import sys
import time

import numpy as np
import torch
from torch.nn import functional

torch.set_num_threads(1)


class Wide(torch.nn.Module):
    def __init__(self, saved):
        super().__init__()
        count = sum(name.startswith("block") for name in saved)
        self.blocks = torch.nn.ParameterList(saved[f"block{at}"] for at in range(count))
        self.cosines, self.rate = saved["cosines"], float(saved["embedding_rate"])

    def forward(self, numbers, slots, shares, codes):
        of_cosines, table, *layers = self.blocks
        curves = (self.cosines @ of_cosines).view(len(self.cosines) * slots.shape[1], -1)
        before, after = (curves.index_select(0, slots[..., end].flatten()) for end in (0, 1))
        parts = [numbers, torch.lerp(before, after, shares.view(-1, 1)).view(len(numbers), -1)]
        if table.numel():
            parts.append(self.rate * table.index_select(0, codes.flatten()).view(len(numbers), -1))
        units = torch.cat(parts, dim=1)
        for layer in layers[:-1]:
            units = functional.silu(torch.addmm(layer[-1], units, layer[:-1]))
        return torch.addmm(layers[-1][-1], units, layers[-1][:-1])


class Soap:
    """With netfit's schedule for the factors and their eigenvectors."""

    def __init__(self, blocks, factor_steps, basis_steps):
        self.blocks, self.updates = list(blocks), 0
        self.factor_steps, self.basis_steps = factor_steps, basis_steps
        self.means, self.squares = ([torch.zeros_like(one) for one in blocks] for _ in range(2))
        self.factors, self.bases = (
            {at: [scale * torch.eye(side) for side in one.shape] for at, one in enumerate(blocks)}
            for scale in (0, 1)
        )
        self.layers = range(2, len(self.blocks))

    @torch.no_grad()
    def step(self, gradients, rate=0.005, decay=0.1):
        self.updates += 1
        for at in self.layers:
            if self.updates % self.factor_steps == 0:
                for factor, along in zip(
                    self.factors[at], (gradients[at], gradients[at].T), strict=True
                ):
                    factor.addmm_(along, along.T, beta=0.95)
            if self.updates % self.basis_steps == 0:
                self.renew(at)
            gradients[at] = self.bases[at][0].T @ gradients[at] @ self.bases[at][1]
        torch._foreach_lerp_(self.means, gradients, 0.1)
        torch._foreach_mul_(self.squares, 0.95)
        torch._foreach_addcmul_(self.squares, gradients, gradients, 0.05)
        torch._foreach_add_(self.squares, 1e-18)
        moves = list(torch._foreach_div(self.means, torch._foreach_sqrt(self.squares)))
        for at in self.layers:
            moves[at] = self.bases[at][0] @ moves[at] @ self.bases[at][1].T
        torch._foreach_mul_(self.blocks[2:], 1 - rate * decay)
        unbiased = math.sqrt(1 - 0.95**self.updates) / (1 - 0.9**self.updates)
        torch._foreach_add_(self.blocks, moves, alpha=-rate * unbiased)

    def renew(self, at):
        bases = [
            torch.linalg.eigh(factor / factor.trace() + 1e-8 * torch.eye(len(factor)))[1]
            for factor in self.factors[at]
        ]
        left, right = (new.T @ old for new, old in zip(bases, self.bases[at], strict=True))
        self.means[at] = left @ self.means[at] @ right.T
        self.squares[at] = left.square() @ self.squares[at] @ right.square().T
        self.bases[at] = bases


def measure(path, batch_size, updates, factor_steps, basis_steps):
    """Seconds for an update, and the norm of the first weights' gradient over all rows."""
    saved = {name: torch.tensor(array) for name, array in np.load(path).items()}
    network, inputs = Wide(saved), [saved[name] for name in ("numbers", "slots", "shares", "codes")]
    blocks = list(network.blocks)

    def gradients(rows):
        outputs = network(*(one.index_select(0, rows) for one in inputs))
        cost = functional.mse_loss(outputs, saved["y"].index_select(0, rows)) / 2
        return list(torch.autograd.grad(cost, blocks, materialize_grads=True))

    norm = float(torch.nn.utils.get_total_norm(gradients(torch.arange(len(saved["y"])))))
    soap, average = (
        Soap(blocks, factor_steps, basis_steps),
        [one.detach().clone() for one in blocks],
    )
    batches = torch.randint(len(saved["y"]), (updates, batch_size))
    began = time.perf_counter()
    for rows in batches:
        soap.step(gradients(rows))
        with torch.no_grad():
            torch._foreach_lerp_(average, blocks, 0.1)
    return {"seconds": (time.perf_counter() - began) / updates, "norm": norm}


for line in sys.stdin:
    print(json.dumps(measure(**json.loads(line))), flush=True)
