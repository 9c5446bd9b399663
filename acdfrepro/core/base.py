"""The few names that every layer shares. Importing this module loads nothing heavy."""

from numbers import Integral
from typing import Any, Literal, get_args

Method = Literal["ac-state", "acdf"]
METHODS: tuple[Method, ...] = get_args(Method)
METHOD_TITLES = {"ac-state": "AC-State", "acdf": "ACDF"}
DEFAULT_K = 5  # enough for ACDF on every machine of the census; a longer horizon dilutes the loss
LEARNERS = ("merge", "linear", "neural")
AUTORESETS = ("next-step", "same-step", "disabled")  # Gymnasium's modes


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""


class WorkerLost(RuntimeError):
    """A process that ran a job died. The message is one line."""


def require(condition: object, message: str) -> None:
    """Raise `InputError` unless the condition holds."""
    if not condition:
        raise InputError(message)


def require_method(method: str) -> None:
    require(method in METHODS, f"the method must be 'acdf' or 'ac-state', not {method!r}")


def whole(value: Any, what: str, least: int = 0) -> int:
    """A Python or NumPy integer as a plain `int`, which is all that JSON and Gymnasium take."""
    valid = isinstance(value, Integral) and int(value) >= least
    require(valid, f"{what} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
