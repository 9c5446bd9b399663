from .guarantees import sample_size
from .neural import train_decoder
from .setting import BlockMDP, Videos

__all__ = ["BlockMDP", "Videos", "sample_size", "train_decoder"]
