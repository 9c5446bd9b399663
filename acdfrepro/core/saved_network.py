"""A trained network as data, which can be stored and copied without torch."""

from dataclasses import dataclass, field

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class SavedNetwork:
    """A network's weights, and a prototype for each code. `deep` makes an encoder of it.

    Attributes:
        weights: A safetensors file.
        shape: That of one frame.
        is_own: Whether the network is the user's, whose code no file of ours holds.
    """

    weights: bytes = field(repr=False)
    shape: tuple[int, ...]
    is_own: bool

    def __call__(self, frames: NDArray) -> NDArray:
        raise TypeError("weights alone encode nothing; open the machine with load_machine")
