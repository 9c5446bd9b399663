"""The encoder that the `neural` learner returns. It holds its weights as bytes, and needs torch only to be called."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from acdfrepro.core.base import require
from acdfrepro.core.saved_network import SavedNetwork
from acdfrepro.core.trajectories import Trajectories


@dataclass(frozen=True, eq=False)
class NeuralEncoder(SavedNetwork):
    """A frame's code is that of the prototype nearest to its latent.

    Attributes:
        network: If the network is the user's own, that network, as `learn` takes it.
        witness: From episodes to the inverse head's chances of their actions, for the verdict. It is not saved.
    """

    network: Any = field(default=None, repr=False)
    witness: Callable[[Trajectories], list[NDArray]] | None = field(default=None, repr=False)

    def __call__(self, frames: NDArray) -> NDArray:
        return self._opened.codes(frames)

    def attention(self, frames: NDArray) -> NDArray:
        """Where our network looks in each of a batch of frames: (frames, maps, rows, columns); each map sums to one."""
        require(not self.is_own and len(self.shape) > 1, "only our network for pictures has attention maps")
        return self._opened.maps(frames)

    @cached_property
    def _opened(self) -> Any:
        lacking = self.is_own and self.network is None
        require(not lacking, "this machine's encoder is your own network; give it again, as network= or --network")
        from acdfrepro.deep.frozen import Frozen

        return Frozen(self.weights, self.shape, self.network if self.is_own else None)
