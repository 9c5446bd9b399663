"""From an observation as a program holds it to the label that a log gave it.

A log's label is text, and one observation has many spellings: the tuple (3, 1) is `3|1` from `collect`, and `(3, 1)`
or `[3. 1.]` from pandas. The exact text is tried first, and then the values in it.
"""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from acdfrepro.core.base import require
from acdfrepro.core.encoder import UNKNOWN

_WORDS = {"true": "1", "false": "0", "nan": "", "none": "", "<na>": ""}


@dataclass(frozen=True, eq=False)
class Lookup:
    """If the labels join some `columns` of wider rows, a whole row will do: by name, or in the order of `header`."""

    labels: Sequence[str]
    states: Sequence[int]
    columns: tuple[str, ...] = ()
    header: tuple[str, ...] = ()

    def __call__(self, observation: Any) -> int:
        if not isinstance(observation, np.ndarray) and str(observation) in self._by_text:
            return self._by_text[str(observation)]
        observation = _parsed(observation) if isinstance(observation, str) else observation
        if self.columns and hasattr(observation, "keys"):
            row = {str(name).strip().casefold(): observation[name] for name in observation.keys()}  # noqa: SIM118
            for name in self.columns:
                require(name.strip().casefold() in row, f"the row has no column {name!r}")
            observation = [row[name.strip().casefold()] for name in self.columns]
        elif self.header and not self.columns:  # nothing was selected, so every row is in the one state
            return self.states[0]
        elif self.header and np.size(row_values := np.asarray(observation, object)) == len(self.header):
            observation = row_values.ravel()[self._places]
        return self._by_values.get(values_of(observation), UNKNOWN)

    @cached_property
    def _places(self) -> list[int]:
        return [self.header.index(name) for name in self.columns]

    @cached_property
    def _by_text(self) -> dict[str, int]:
        return dict(zip(self.labels, self.states, strict=True))

    @cached_property
    def _by_values(self) -> dict[tuple[str, ...], int]:
        """Values that are spelled in two ways, with a state for each, stand for neither."""
        states: dict[tuple[str, ...], int] = {}
        for label, state in self._by_text.items():
            values = values_of(label)
            states[values] = state if states.get(values, state) == state else UNKNOWN
        return states


def values_of(observation: Any) -> tuple[str, ...]:
    """The single values in an observation, each in one spelling. A dictionary's go in the order of its keys."""
    if isinstance(observation, str):
        observation = _parsed(observation)
    if isinstance(observation, dict):
        observation = [observation[key] for key in sorted(observation, key=str)]
    if isinstance(observation, np.ndarray):
        observation = observation.tolist()
    if isinstance(observation, list | tuple):
        return tuple(value for part in observation for value in values_of(part))
    return (_spelled(str(observation).strip()),)


def _parsed(text: str) -> Any:
    if text.startswith("{"):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError):
                return parse(text)
    if len(parts := re.split(r"(?<!\\)\|", text)) > 1:
        return parts
    if text.startswith(("[", "(")):
        return re.findall(r"""[^\s,\[\]()'"]+""", re.sub(r"(np\.\w+|array)\(", "(", text))
    return text


def _spelled(text: str) -> str:
    if text.casefold() in _WORDS:
        return _WORDS[text.casefold()]
    with suppress(ValueError):
        return str(int(text))
    with suppress(ValueError):
        number = float(text)
        return str(int(number)) if number.is_integer() else f"{number:.6g}"  # the digits that single precision keeps
    return re.sub(r"\\(.)", r"\1", text)
