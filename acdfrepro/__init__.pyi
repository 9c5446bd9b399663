from . import catalog, deep, theory, video
from .control.acting import GoalPolicy, StateWrapper
from .control.planning import Plan, plan
from .core.base import InputError
from .core.diagnosis import Answer, Diagnosis, Finding
from .core.machine import Machine
from .core.model import ExBMDP
from .core.trajectories import Trajectories
from .experiments.benchmark import benchmark, score
from .io.logs import read_log
from .io.machines import save_machine
from .io.models import load_model
from .pipeline.columns.ranking import Ranking, rank_columns
from .pipeline.exploring.running import explore
from .pipeline.learning import learn
from .pipeline.loading import load_machine
from .report.files import write_report
from .tabular.counts import count_pairs
from .tabular.exact import search
from .tabular.losses import loss
from .theory.analysis import analyze
from .theory.explanation import Analysis
from .worlds.gym import collect
from .worlds.task import Task

__version__: str
__all__ = [
    "Analysis",
    "Answer",
    "Diagnosis",
    "ExBMDP",
    "Finding",
    "GoalPolicy",
    "InputError",
    "Machine",
    "Plan",
    "Ranking",
    "StateWrapper",
    "Task",
    "Trajectories",
    "analyze",
    "benchmark",
    "catalog",
    "collect",
    "count_pairs",
    "deep",
    "explore",
    "learn",
    "load_machine",
    "load_model",
    "loss",
    "plan",
    "rank_columns",
    "read_log",
    "save_machine",
    "score",
    "search",
    "theory",
    "video",
    "write_report",
]
