from .encoder import load_encoder
from .settings import Settings
from .training import Run, train
from .worlds import get_world

__all__ = ["Run", "Settings", "get_world", "load_encoder", "train"]
