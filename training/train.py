"""Train the speech network, and write its weights for `earwitness.audio.network`.

python -m training.train EXAMPLES WEIGHTS.npz [--steps N] [--seed N] [--from FIRST.npz]

The first stage leaves out the rough calls. The second starts from its weights, and has them all.
"""

import argparse
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from earwitness.audio.features import FEATURES
from earwitness.audio.network import DILATIONS
from training.examples import SCALE, SUPPRESSED

FINE, WIDE = 48, 64
BATCH = 32
KEPT = 0.25  # of the first stage's weights. With none, a leak at no delay shifts an edge


class Layer(nn.Module):
    """A matrix product over stacked inputs. Its batch norm is folded in on export."""

    def __init__(self, inputs, outputs, normed=True):
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=not normed)
        self.norm = nn.BatchNorm1d(outputs) if normed else None
        self.rectified = normed

    def forward(self, x):
        x = self.linear(x)
        if self.norm is not None:
            x = self.norm(x.flatten(0, 1)).view_as(x)
        return x.relu() if self.rectified else x

    def load(self, matrix):
        """It goes on with no batch norm, since that is folded into the matrix."""
        matrix = torch.from_numpy(matrix.astype(np.float32))
        self.linear.weight, self.linear.bias = (
            nn.Parameter(part.clone()) for part in (matrix[:, :-1], matrix[:, -1])
        )
        self.norm = None

    def matrix(self):
        weight, bias, norm = self.linear.weight, self.linear.bias, self.norm
        if norm is not None:
            scale = norm.weight / (norm.running_var + norm.eps).sqrt()
            weight, bias = weight * scale[:, None], norm.bias - norm.running_mean * scale
        return torch.cat([weight, bias[:, None]], dim=1).detach().numpy().astype(np.float16)


class Network(nn.Module):
    """Reads `[batch, frame, feature]`."""

    def __init__(self):
        super().__init__()
        layers = {
            "inlet": Layer(FEATURES, FINE),
            "to_middle": Layer(2 * FINE, WIDE),
            "to_coarse": Layer(2 * WIDE, WIDE),
            "from_coarse": Layer(WIDE, 2 * WIDE, normed=False),
            "from_middle": Layer(WIDE, 2 * FINE, normed=False),
            "outlet": Layer(FINE, 3, normed=False),
        }
        for stage, dilations in DILATIONS.items():
            width = FINE if stage in {"fine", "top"} else WIDE
            layers |= {
                f"{stage}{block}": Layer(3 * width, width) for block in range(len(dilations))
            }
        self.layers = nn.ModuleDict(layers)

    def stage(self, name, x):
        for block, reach in enumerate(DILATIONS[name]):
            padded = functional.pad(x, (0, 0, reach, reach))
            taps = torch.cat([padded[:, : -2 * reach], x, padded[:, 2 * reach :]], dim=2)
            x = x + self.layers[f"{name}{block}"](taps)
        return x

    def forward(self, x):
        def pairs(x):
            return x.reshape(len(x), -1, 2 * x.shape[2])

        layers = self.layers
        fine = self.stage("fine", layers["inlet"](x))
        middle = self.stage("middle", layers["to_middle"](pairs(fine)))
        coarse = self.stage("coarse", layers["to_coarse"](pairs(middle)))
        middle = self.stage("rise", middle + layers["from_coarse"](coarse).view_as(middle))
        out = layers["outlet"](
            self.stage("top", fine + layers["from_middle"](middle).view_as(fine))
        )
        return out[..., :2].flatten(1), out[..., 2].repeat_interleave(2, dim=1)


def loss(network, inputs, labels):
    speech, tones = network(inputs.transpose(1, 2).contiguous().float() / SCALE)
    labels = labels.float()
    # Reply gaps are read off the edges of speech, so the 200 ms around each count for more.
    edges = functional.pad(labels[:, :1].diff().abs(), (1, 0))
    weight = 1 + 2 * functional.max_pool1d(edges, 41, stride=1, padding=20)[:, 0]
    entropy = functional.binary_cross_entropy_with_logits
    return entropy(speech, labels[:, 0], weight) + 0.2 * entropy(tones, labels[:, 1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path)
    parser.add_argument("weights", type=Path)
    parser.add_argument("--steps", type=int, help="26,000, or 10,000 for the second stage")
    parser.add_argument("--from", dest="first", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()

    torch.manual_seed(args.seed)
    torch.set_num_threads(1)  # a second thread gains little, and changes the order of sums
    torch.set_flush_denormal(True)
    args.steps = args.steps or (10_000 if args.first else 26_000)
    paths = sorted(args.examples.glob("*.npz"))[: None if args.first else SUPPRESSED]
    shards = [np.load(path) for path in paths]
    inputs, labels = (
        torch.from_numpy(np.concatenate([shard[part] for shard in shards]))
        for part in ("inputs", "labels")
    )
    network = Network()
    if args.first:
        for name, matrix in np.load(args.first).items():
            network.layers[name].load(matrix)
    rate = 7e-4 if args.first else 5e-3
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, args.steps, pct_start=0.05)
    recent = []
    for step in range(1, args.steps + 1):
        batch = torch.randint(len(inputs), (BATCH,))
        error = loss(network, inputs[batch], labels[batch])
        optimiser.zero_grad()
        error.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        recent.append(error.item())
        if step % 500 == 0 or step == args.steps:
            print(f"step {step}: loss {np.mean(recent[-500:]):.4f}", flush=True)
            weights = {name: layer.matrix() for name, layer in network.layers.items()}
            for name, first in np.load(args.first).items() if args.first else ():
                blend = KEPT * first.astype(np.float32) + (1 - KEPT) * weights[name].astype(
                    np.float32
                )
                weights[name] = blend.astype(np.float16)
            np.savez(args.weights, **weights)


if __name__ == "__main__":
    main()
