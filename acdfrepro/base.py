"""The few names that every layer shares. Importing this module loads nothing heavy."""

from typing import Literal, get_args

Method = Literal["ac-state", "acdf"]
METHODS: tuple[Method, ...] = get_args(Method)
METHOD_TITLES = {"ac-state": "AC-State", "acdf": "ACDF"}


class InputError(ValueError):
    """The input cannot be used. The message is one line that names the cause."""


def require(condition: object, message: str) -> None:
    """Raise `InputError` unless the condition holds."""
    if not condition:
        raise InputError(message)


def require_method(method: str) -> None:
    require(method in METHODS, f"the method must be 'acdf' or 'ac-state', not {method!r}")


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
