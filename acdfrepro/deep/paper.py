"""The `paper` profile: the network and schedule of Appendix I, with sizes from the authors' code."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW

from acdfrepro.deep.network import Network, Schedule, adam
from acdfrepro.deep.quantisers import BalancedQuantiser
from acdfrepro.deep.replay import Batch
from acdfrepro.deep.settings import Recipe
from acdfrepro.worlds.panels import PANELS, SIDE

TOKEN, LATENT = 32, 512  # widths
INPUT_NOISE = 0.01  # its standard deviation
# The authors' inverse head has so many, whatever the actions. The spare ones are not idle: pushing them down at the
# start seems to slow the commitment loss, which can otherwise squash all latents together for most of a run.
LOGITS = 10
FORWARD_EVERY = 5  # the forward loss reaches the encoder only this often, so that its target moves less


def panels(images: Tensor) -> Tensor:
    """(..., 11, 99) -> (..., 9, 121)."""
    return images.unflatten(-1, (PANELS, SIDE)).transpose(-3, -2).flatten(-2)


class HalfDropout(nn.Module):
    """`nn.Dropout(0.5)`, by the random numbers that the stored runs drew."""

    def forward(self, input: Tensor) -> Tensor:
        return input * torch.rand_like(input).round_().mul_(2) if self.training else input


class Gate(nn.Module):
    """Weights over the nine tokens: (batch, 9, 32) -> (batch, 9, 1)."""

    def __init__(self, normalised: tuple[int, ...], hard: bool) -> None:
        super().__init__()
        self.score = nn.Sequential(nn.LayerNorm(list(normalised)), nn.Linear(TOKEN, 1))
        self.hard = hard

    def forward(self, tokens: Tensor) -> Tensor:
        logits = self.score(tokens)
        if self.training:
            return functional.gumbel_softmax(logits, hard=self.hard, dim=1)
        # The limit of a cold softmax. Without the Gumbel noise, a frame always gets the same code.
        return torch.zeros_like(logits).scatter_(1, logits.argmax(1, keepdim=True), 1.0)


class TokenMixer(nn.Module):
    """Pass a message from one chosen token to another."""

    def __init__(self) -> None:
        super().__init__()
        self.source, self.target = Gate((TOKEN,), hard=True), Gate((TOKEN,), hard=True)
        self.read = nn.Sequential(nn.LayerNorm(TOKEN), HalfDropout())
        self.mix = nn.Sequential(nn.Linear(PANELS, TOKEN), nn.GELU(), nn.Linear(TOKEN, PANELS), HalfDropout())

    def forward(self, tokens: Tensor) -> Tensor:
        message = self.mix((self.read(tokens) * self.source(tokens)).mT).mT
        return tokens + message * self.target(tokens)


class ChannelMixer(nn.Sequential):
    def __init__(self) -> None:
        super().__init__(
            nn.LayerNorm(TOKEN), nn.Linear(TOKEN, TOKEN), nn.GELU(), nn.Linear(TOKEN, TOKEN), HalfDropout()
        )

    def forward(self, tokens: Tensor) -> Tensor:
        return tokens + super().forward(tokens)


class MixerEncoder(nn.Module):
    coordinates: Tensor

    def __init__(self) -> None:
        super().__init__()
        grid = torch.meshgrid(torch.linspace(-1, 1, SIDE), torch.linspace(-1, 1, PANELS * SIDE), indexing="ij")
        self.register_buffer("coordinates", torch.cat([panels(axis) for axis in grid], 1), persistent=False)
        self.patch = nn.Linear(3 * SIDE**2, 128)
        self.position = nn.Parameter(0.1 * torch.randn(PANELS, 128))
        self.mixer = nn.Sequential(
            nn.GELU(),
            nn.Linear(128, TOKEN),
            ChannelMixer(),
            TokenMixer(),
            ChannelMixer(),
            TokenMixer(),
            ChannelMixer(),
        )
        self.pool = Gate((PANELS, TOKEN), hard=False)
        self.project = nn.Sequential(nn.LayerNorm(TOKEN), nn.Linear(TOKEN, 256), nn.Linear(256, LATENT))

    def forward(self, frames: Tensor) -> Tensor:
        patches = torch.cat([panels(frames), self.coordinates.expand(len(frames), -1, -1)], 2)  # (batch, 9, 363)
        if self.training:
            patches.add_(torch.randn_like(patches), alpha=INPUT_NOISE)
        tokens = self.mixer(self.patch(patches) + self.position)  # (batch, 9, 32)
        return self.project((tokens * self.pool(tokens)).mean(1))  # (batch, 512)


class PaperNetwork(Network):
    schedule = Schedule(batch=64, warm_up=0, evaluate_every=5000, select_after=3000)
    precision = torch.float64

    def __init__(self, recipe: Recipe, n_actions: int) -> None:
        super().__init__(recipe, n_actions, LATENT, hidden=1024, forward_layers=3, logits=LOGITS)
        self.encoder = MixerEncoder()
        self.quantiser = BalancedQuantiser(recipe.codes, LATENT)

    def optimiser(self) -> AdamW:
        return adam((self.parameters(), 1e-4), beta2=0.999)

    def loss(self, batch: Batch, step: int) -> Tensor:
        latents = self.encoder(torch.cat([batch.now, batch.later])).chunk(2)
        (now, _, commit_now), (later, _, commit_later) = map(self.quantiser, latents)
        loss = self.inverse_loss(now, later, batch) + commit_now + commit_later
        if self.recipe.method == "acdf":
            with torch.no_grad():
                _, next_codes, _ = self.quantiser(self.encoder(batch.next))
            loss = loss + self.forward_loss(now.detach() if step % FORWARD_EVERY else now, next_codes, batch)
        return loss
