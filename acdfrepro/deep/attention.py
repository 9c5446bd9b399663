"""A small convolutional encoder that reports where a few learned things are, and what is there."""

import math
from functools import partial, reduce

import torch
from torch import Tensor, nn
from torch.nn import functional

from acdfrepro.core.base import require
from acdfrepro.deep.settings import MAX_CHANNELS, MIN_SIDE

FILTERS, MAPS, LATENT = 16, 8, 16
MAX_POSITIONS = 24  # along a side of a square frame; a larger frame gets larger patches
DAMPING = 0.05  # of the patches' mean variance; it keeps whitening from magnifying rounding
FLAT = 0.02  # of the frames' deviation; neighbours that differ by less count as equal
SALIENCE = 4  # a patch is drawn as a filter by its energy to this power
BUMP = 8  # positions; the width of the coarse part of the prior over where to look
SMALL_BOX, FAVOUR = 0.25, 6  # a share of the frame, and the nats by which that prior starts higher in such a box
# Adam moves every weight at one pace. These factors let a few of them move faster.
SHARPNESS_PACE, COARSE_PACE, FINE_PACE, PLACE_PACE = 3, 20, 10, 3


class AttentionEncoder(nn.Module):
    """Two convolutions, and then attention maps, each of which gives its mean position and its mean features.

    Args:
        shape: That of one frame: grey, or with its channels first or last. The shorter end holds the channels.
    """

    mean: Tensor
    deviation: Tensor
    whitening: Tensor
    places: Tensor
    bumps: Tensor

    def __init__(self, shape: tuple[int, ...]) -> None:
        super().__init__()
        require(
            len(shape) in (2, 3), f"our networks read vectors and pictures, not arrays of shape {shape}; give your own"
        )
        self.channels_first = len(shape) == 3 and shape[0] < shape[2]
        _, channels, height, width = self._planes(torch.zeros(1, *shape)).shape
        require(
            min(height, width) >= MIN_SIDE and channels <= MAX_CHANNELS,
            f"a picture needs sides of at least {MIN_SIDE} and at most {MAX_CHANNELS} channels, not shape {shape}",
        )
        self.stride = min(max(2, math.ceil(math.sqrt(height * width) / MAX_POSITIONS)), height, width)
        self.padding, patch = -(-self.stride // 2), (channels + 2) * (2 * self.stride) ** 2
        rows, columns = ((side + 2 * self.padding) // self.stride - 1 for side in (height, width))
        self.grid = rows, columns
        filters = FILTERS * (2 if rows * columns <= 64 else 1)  # so few positions leave time for more

        places = torch.cartesian_prod(torch.arange(rows), torch.arange(columns)).float()
        peaks = [torch.arange(0, side + BUMP - 1, BUMP) for side in self.grid]
        bumps = [(1 - (along[:, None] - at).abs() / BUMP).relu() for along, at in zip(places.T, peaks, strict=True)]
        self.register_buffer("places", (places - places.mean(0)) / 2, persistent=False)
        self.register_buffer("bumps", torch.cat(bumps, 1), persistent=False)
        self.register_buffer("mean", torch.zeros(1, channels + 2, height, width))
        self.register_buffer("deviation", torch.ones(()))
        self.register_buffer("whitening", torch.eye(patch))

        self.filters = nn.Parameter(torch.zeros(filters, patch))
        self.bias = nn.Parameter(torch.zeros(filters))
        self.second = nn.Conv2d(filters, filters, 3, padding=1)
        self.queries = nn.Linear(filters, MAPS, bias=False)
        self.sharpness = nn.Parameter(torch.zeros(MAPS, 1))
        self.coarse = nn.Parameter(torch.zeros(self.bumps.shape[1]))
        self.fine = nn.Parameter(torch.zeros(rows * columns))
        self.place_features = nn.Parameter(torch.zeros(rows * columns, filters))
        self.out = nn.Linear(MAPS * (filters + 2), LATENT)

    @torch.no_grad()
    def start_from(self, frames: Tensor, varied: bool = False) -> None:
        """Start each filter as a patch of these frames that stands out. Random filters may miss a small agent.

        Half the filters see whitened patches, in which a dull thing shows against a texture. If the frames have no
        noise to stand out from, ask for a `varied` start: from faint patches too, and with maps that differ more.
        """
        planes = self._planes(frames).contiguous()
        self.deviation.copy_((planes - planes.mean(0)).double().std())
        require(self.deviation > 0, "the frames never change")
        seen = torch.cat([planes / self.deviation, self._edges(planes)], 1)
        self.mean.copy_(seen.mean(0))
        patches = functional.unfold(seen - self.mean, 2 * self.stride, padding=self.padding, stride=self.stride)
        patches = patches.mT.flatten(0, 1)
        variances, directions = torch.linalg.eigh((patches.T @ patches).double() / len(patches))
        self.whitening.copy_(directions * (variances + DAMPING * variances.mean()).rsqrt() @ directions.T)
        for seen, half in zip((patches, patches @ self.whitening), torch.arange(len(self.bias)).chunk(2), strict=True):
            powers = torch.linspace(0 if varied else SALIENCE, SALIENCE, len(half))[:, None]
            drawn = seen[torch.multinomial(seen.square().sum(1).double() ** powers, 1)[:, 0]]
            self.filters[half] = 0.6 * functional.normalize(drawn)
            self.bias[half] = -torch.rand(len(half)) * 0.6 * drawn.norm(dim=1)
        # So that at first, every map looks where the filters fire.
        self.second.weight[:, :, 1, 1] += torch.eye(len(self.bias))
        self.queries.weight.abs_()
        if varied:
            self.queries.weight += torch.eye(MAPS).repeat(1, len(self.bias) // MAPS)
            self.sharpness.copy_(torch.linspace(0, -2 / SHARPNESS_PACE, MAPS)[:, None])

    @torch.no_grad()
    def look_around(self, marked: Tensor) -> None:
        """After `start_from`: if the marked values of a frame all lie in a small box, look mostly there at first."""
        places = self._planes(marked[None])[0].any(0).nonzero() // self.stride
        if len(places):
            (top, left), (bottom, right) = (places.amin(0) - 1).clamp(min=0), places.amax(0) + 1
            box = self.fine.view(self.grid)[top:bottom, left:right]
            if box.numel() < SMALL_BOX * len(self.fine):
                box += FAVOUR / FINE_PACE
                self.bias.zero_()  # there is less to ignore, and a filter that never fires never learns

    def forward(self, frames: Tensor) -> Tensor:
        features, maps = self.attend(frames)
        what = maps @ features + PLACE_PACE * (maps @ self.place_features)
        return self.out(torch.cat([maps @ self.places, what], 2).flatten(1))

    def attend(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """The features (batch, positions, filters), and the maps (batch, maps, positions), which each sum to one."""
        planes, (raw, whitened) = self._planes(frames), self.filters.chunk(2)
        weights = torch.cat([raw, whitened @ self.whitening]).unflatten(1, (-1, 2 * self.stride, 2 * self.stride))
        # Convolution is linear, so scaling and centring are done on the filters and on one frame, not on the batch.
        convolve = partial(functional.conv2d, stride=self.stride, padding=self.padding)
        first = convolve(_channels_last(planes), weights[:, :-2] / self.deviation, self.bias)
        first += convolve(self._edges(planes), weights[:, -2:])
        first += convolve(self.mean, -weights)
        features = self.second(_channels_last(first).relu_()).relu_().permute(0, 2, 3, 1).flatten(1, 2)
        scores = functional.layer_norm(self.queries(features).mT, [len(self.places)])
        prior = COARSE_PACE * (self.bumps @ self.coarse) + FINE_PACE * self.fine
        return features, torch.addcmul(prior, scores, (SHARPNESS_PACE * self.sharpness).exp()).softmax(2)

    def _edges(self, planes: Tensor) -> Tensor:
        """The logarithm of each step in brightness, down and across. It shows a flat shape, however faint."""
        grey = reduce(torch.add, planes.unbind(1))
        steps = grey.new_zeros(*grey.shape, 2)
        torch.sub(grey[:, 1:], grey[:, :-1], out=steps[:, 1:, :, 0])
        torch.sub(grey[:, :, 1:], grey[:, :, :-1], out=steps[:, :, 1:, 1])
        return steps.abs_().div_(planes.shape[1] * self.deviation).add_(FLAT).log_().permute(0, 3, 1, 2)

    def _planes(self, frames: Tensor) -> Tensor:
        if frames.ndim == 3:
            return frames[:, None]
        return frames if self.channels_first else frames.permute(0, 3, 1, 2)


def _channels_last(planes: Tensor) -> Tensor:
    return planes.contiguous(memory_format=torch.channels_last)
