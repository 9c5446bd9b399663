from . import catalog, deep, theory, video
from .base import InputError
from .io.gym import collect
from .io.logs import read_log
from .io.machines import load_machine, save_machine
from .io.models import load_model
from .learning import learn
from .machine import Diagnosis, Machine
from .model import ExBMDP
from .planning import plan
from .report.files import write_report
from .tabular.counts import count_pairs
from .tabular.exact import search
from .tabular.losses import loss
from .theory.analysis import Analysis, analyze
from .trajectories import Trajectories

__version__: str
__all__ = [
    "Analysis",
    "Diagnosis",
    "ExBMDP",
    "InputError",
    "Machine",
    "Trajectories",
    "analyze",
    "catalog",
    "collect",
    "count_pairs",
    "deep",
    "learn",
    "load_machine",
    "load_model",
    "loss",
    "plan",
    "read_log",
    "save_machine",
    "search",
    "theory",
    "video",
    "write_report",
]
