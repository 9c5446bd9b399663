"""Saved machines."""

import hashlib
import json
import warnings
from collections.abc import Callable, Iterable
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import InputError, require
from acdfrepro.core.diagnosis import Answer, Diagnosis, Finding
from acdfrepro.core.encoder import UNKNOWN, FrameEncoder, missing_encoder
from acdfrepro.core.frames import FrameTable
from acdfrepro.core.linear_encoder import Features, LinearEncoder
from acdfrepro.core.machine import Machine
from acdfrepro.core.ranges import Ranges
from acdfrepro.core.saved_network import SavedNetwork
from acdfrepro.io.files import PathLike, check_stamp, read_json, stamped
from acdfrepro.io.writing import is_replaceable, write_files

MACHINE_FILE = "machine.json"
# Version 2 added `cut_off`, and a diagnosis's `findings` and `cannot_rule_out`. Version 3 added `stochastic`,
# `columns`, `header`, an encoder's `familiar`, and neural encoders. Version 4 added `masked`, `drops_clock`,
# `unreduced`, `origins`, `source` and `learner`, tables of frames, a diagnosis's `answers`, and the codes of a user's
# own encoder.
MACHINE_VERSION = 4
VERDICTS = ("sound", "partial", "doubtful")


def save_machine(machine: Machine, path: PathLike) -> None:
    """Write a machine as a JSON file. A neural encoder's weights go beside `NAME.json`, in `NAME.encoder.safetensors`.

    An encoder of frames that you wrote yourself is code, and no file of ours holds code. It is left out, with a
    warning, and `load_machine` takes it back. A file that acdfrepro did not write is never replaced.
    """
    path = Path(path)
    files, report = machine_files(machine, path), path.with_name("report.html")
    if path.name == MACHINE_FILE and path.is_file() and report.is_file() and is_replaceable(report):
        is_same = machine_from(read_json(path), path).edges.tolist() == machine.edges.tolist()
        require(is_same, f"{path} is part of another machine's result; use write_report, or choose another name")
    write_files(files, outdated=[weights_beside(path)])


def weights_beside(machine: Path) -> Path:
    return machine.with_name(machine.name.removesuffix(".json") + ".encoder.safetensors")


def machine_files(machine: Machine, path: Path) -> dict[Path, str | bytes]:
    rule = machine.encoder and machine.encoder.learned
    weights = {weights_beside(path): rule.weights} if isinstance(rule, SavedNetwork) else {}
    return {path: machine_json(machine), **weights}


def machine_json(machine: Machine) -> str:
    return json.dumps(_document(machine), default=np.ndarray.tolist) + "\n"


def _document(machine: Machine) -> dict[str, Any]:
    document = {
        "observation_names": machine.observation_names,
        "action_names": machine.action_names,
        "assignment": machine.assignment,
        "edges": machine.edges,
        "cut_off": machine.cut_off,
        "stochastic": machine.stochastic,
        "columns": machine.columns,
        "header": machine.header,
        "masked": machine.masked,
        "drops_clock": machine.drops_clock,
        "unreduced": machine.unreduced and _document(machine.unreduced),
        "origins": machine.origins,
        "source": machine.source,
        "learner": machine.learner,
        "diagnosis": machine.diagnosis and asdict(machine.diagnosis),
        "encoder": machine.encoder and _as_document(machine.encoder),
    }
    return stamped("machine", document, MACHINE_VERSION)


def read_machine(path: PathLike) -> Machine:
    """From its file, or its folder. A network comes back as its weights alone."""
    path = Path(path, MACHINE_FILE) if Path(path).is_dir() else path
    return machine_from(read_json(path), path)


def machine_from(document: dict[str, Any], path: PathLike) -> Machine:
    check_stamp("machine", document, path, MACHINE_VERSION)
    try:
        machine = Machine(
            _whole_numbers(document["assignment"]),
            _rows(document["edges"], 4),
            _names(document["observation_names"]),
            _names(document["action_names"]),
            document["diagnosis"] and _diagnosis(**document["diagnosis"]),
            cut_off=tuple(_whole_numbers(document.get("cut_off", [])).tolist()),
            stochastic=document.get("stochastic", False),
            columns=_names(document.get("columns", [])),
            header=_names(document.get("header", [])),
            masked=tuple(map(tuple, _rows(document.get("masked", []), 2).tolist())),
            drops_clock=bool(document.get("drops_clock")),
            origins=tuple(map(tuple, _rows(document.get("origins", []), 4).tolist())),
            source=str(document.get("source", "")),
            learner=str(document.get("learner", "")),
        )
        require(isinstance(machine.stochastic, bool), "'stochastic' must be true or false")
        require(not machine.header or set(machine.columns) <= set(machine.header), "its header lacks a column")
        require(
            machine.assignment.shape == (len(machine.observation_names),),
            "the observations and their states differ in number",
        )
        require(
            0 <= machine.assignment.min() <= machine.assignment.max() < len(machine.assignment),
            "a state is out of range",
        )
        limits = [machine.n_states, len(machine.action_names), machine.n_states, np.inf]
        require(np.all((machine.edges >= 0) & (machine.edges < limits)), "an edge is out of range")
        require(len(machine.edges) and machine.edges[:, 3].all(), "it needs edges, each with a count of at least 1")
        require(all(min(move) >= 0 and machine.tries[move] >= 0 for move in machine.masked), "a mask is out of range")
        require(all(row[0] in range(len(machine.assignment)) for row in machine.origins), "an origin is out of range")
        require(all(state in range(machine.n_states) for state in machine.cut_off), "a cut-off state is out of range")
        require(not machine.diagnosis or machine.diagnosis.verdict in VERDICTS, "its verdict is unknown")
        if document["encoder"]:
            neural = partial(_neural, Path(path))
            marks: dict[str, Callable] = {"weights_sha256": neural, "digests": _table, "own_code": _own}
            rule = next((rule for mark, rule in marks.items() if mark in document["encoder"]), _linear)
            machine = replace(machine, encoder=_encoder(machine.n_states, rule, **document["encoder"]))
        if document.get("unreduced"):
            finer = machine_from(dict(document["unreduced"], unreduced=None), path)
            is_same = (finer.observation_names, finer.action_names) == (machine.observation_names, machine.action_names)
            require(is_same, "its unreduced machine has other observations or actions")
            machine = replace(machine, unreduced=finer)
    except (KeyError, TypeError, ValueError, OverflowError, IndexError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is a damaged machine ({problem})") from error
    return machine


def _diagnosis(findings: Iterable[dict] = (), answers: Iterable[dict] = (), **rest: Any) -> Diagnosis:
    answered = [Answer(**answer) for answer in answers]
    numbers = [number for answer in answered for number in (answer.statistic, answer.threshold)]
    require(all(isinstance(number, int | float) for number in numbers), "its answers must be numbers")
    diagnosis = Diagnosis(**rest, findings=[Finding(**finding) for finding in findings], answers=answered)
    texts = diagnosis.causes + diagnosis.thin_observations + diagnosis.cannot_rule_out
    require(isinstance(texts, list) and all(isinstance(text, str) for text in texts), "its causes must be text")
    shares = diagnosis.held_out_accuracy or 0, diagnosis.held_out_coverage
    require(all(isinstance(share, int | float) for share in shares), "its held-out scores must be numbers")
    return diagnosis


def _whole_numbers(values: list) -> NDArray:
    numbers = np.array(values, np.int64)
    require(np.array_equal(numbers, values), "a state, an action or a count is not a whole number")
    return numbers


def _rows(values: list, width: int) -> NDArray:
    return _whole_numbers(values).reshape(len(values), width)


def _names(names: list) -> tuple[str, ...]:
    valid = isinstance(names, list) and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    require(valid, "its names must be lists of text, with no name twice")
    return tuple(names)


def _as_document(encoder: FrameEncoder) -> dict[str, Any]:
    rule = encoder.learned
    if isinstance(rule, LinearEncoder):
        fields = asdict(replace(rule, states=encoder.states_of(rule.states)))
    elif isinstance(rule, SavedNetwork):
        digest = hashlib.sha256(rule.weights).hexdigest()
        fields = {"weights_sha256": digest, "own_network": rule.is_own, "codes": encoder.codes}
    elif isinstance(rule, FrameTable):
        fields = {"digests": rule.digests, "states": encoder.states_of(rule.codes)}
    else:
        warnings.warn("the machine is saved without its encoder, which is your own code; keep that", stacklevel=5)
        fields = {"own_code": True, "codes": encoder.codes}
    return {"shape": encoder.shape, "familiar": encoder.ranges and asdict(encoder.ranges), **fields}


def _encoder(
    n_states: int, rule: Callable[..., FrameEncoder], shape: list, familiar: dict | None = None, **fields: Any
) -> FrameEncoder:
    require(all(isinstance(side, int) and side > 0 for side in shape), "its frames have no shape")
    encoder = rule(n_states, tuple(shape), **fields)
    if familiar is None:
        return encoder
    ranges = Ranges(**{name: np.array(values, float) for name, values in familiar.items()})
    ranges.outside(np.zeros((1, *shape)))
    return replace(encoder, ranges=ranges)


def _linear(
    n_states: int, shape: tuple[int, ...], features: dict, weights: list, bias: list, importance: list, states: list
) -> FrameEncoder:
    require(len(states) == len(bias) and set(states) <= set(range(UNKNOWN, n_states)), "a code has no state")
    rule = LinearEncoder(
        Features(np.array(features["pixels"], np.int64), np.array(features["thresholds"], float)),
        np.array(weights, float),
        np.array(bias, float),
        np.array(importance, float),
        np.array(states, np.int64),
    )
    encoder = FrameEncoder(rule, shape, np.arange(n_states))
    encoder(np.zeros(shape))  # fails unless its parts fit together
    return encoder


def _neural(
    path: Path, n_states: int, shape: tuple[int, ...], weights_sha256: str, own_network: bool, codes: list
) -> FrameEncoder:
    beside = weights_beside(path)
    require(beside.is_file(), f"its encoder's weights, {beside.name}, are not beside it")
    weights = beside.read_bytes()
    require(hashlib.sha256(weights).hexdigest() == weights_sha256, f"{beside.name} is not the file it was saved with")
    return FrameEncoder(SavedNetwork(weights, shape, bool(own_network)), shape, _rising(codes, n_states))


def _table(n_states: int, shape: tuple[int, ...], digests: list, states: list) -> FrameEncoder:
    require(len(states) == len(digests) and set(states) <= set(range(UNKNOWN, n_states)), "a frame has no state")
    return FrameEncoder(FrameTable(list(_names(digests)), _whole_numbers(states)), shape, np.arange(n_states))


def _own(n_states: int, shape: tuple[int, ...], own_code: bool, codes: list) -> FrameEncoder:
    return FrameEncoder(missing_encoder, shape, _rising(codes, n_states))


def _rising(codes: list, n_states: int) -> NDArray:
    rising = _whole_numbers(codes)
    require(rising.shape == (n_states,) and np.all(np.diff(rising) > 0), "it needs a code for each state, rising")
    return rising
