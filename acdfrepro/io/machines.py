"""Saved machines, and their tables for other programs."""

import csv
import hashlib
import io
import json
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import InputError, require
from acdfrepro.core.encoder import UNKNOWN, FrameEncoder
from acdfrepro.core.familiar import Familiar
from acdfrepro.core.linear_encoder import Features, LinearEncoder
from acdfrepro.core.machine import Diagnosis, Finding, Machine
from acdfrepro.io.files import FORMAT_VERSION, PathLike, check_stamp, read_json, stamped, weights_beside, write_files
from acdfrepro.io.networks import NeuralEncoder

MACHINE_FILE = "machine.json"
# Version 2 added `cut_off`, and a diagnosis's `findings` and `cannot_rule_out`. Version 3 added `stochastic`,
# `columns`, `header`, an encoder's `familiar`, and neural encoders.
MACHINE_VERSION = 3
VERDICTS = ("sound", "partial", "doubtful")


def save_machine(machine: Machine, path: PathLike) -> None:
    """Write a machine as a JSON file. A neural encoder's weights go beside `NAME.json`, in `NAME.encoder.safetensors`.

    An encoder of frames that you wrote yourself is code, and no file of ours holds code. It is left out, with a
    warning: the machine then still has its table, and the state of each frame that it was learned from.
    """
    write_files(machine_files(machine, Path(path)))


def machine_files(machine: Machine, path: Path) -> dict[Path, str | bytes]:
    rule = machine.encoder and machine.encoder.learned
    weights = {weights_beside(path): rule.weights} if isinstance(rule, NeuralEncoder) else {}
    return {path: machine_json(machine), **weights}


def machine_json(machine: Machine) -> str:
    document = {
        "observation_names": machine.observation_names,
        "action_names": machine.action_names,
        "assignment": machine.assignment,
        "edges": machine.edges,
        "cut_off": machine.cut_off,
        "stochastic": machine.stochastic,
        "columns": machine.columns,
        "header": machine.header,
        "diagnosis": machine.diagnosis and asdict(machine.diagnosis),
        "encoder": machine.encoder and _as_document(machine.encoder),
    }
    return json.dumps(stamped("machine", document, MACHINE_VERSION), default=np.ndarray.tolist) + "\n"


def load_machine(path: PathLike, *, network: Any = None) -> Machine:
    """Read a saved machine, given its file or the folder that `learn --out` wrote.

    If it was learned with a `network` of your own, give that again to encode frames. The saved weights go into a copy.
    """
    path = Path(path, MACHINE_FILE) if Path(path).is_dir() else path
    machine = machine_from(read_json(path), path, network)
    is_wanted = machine.encoder and getattr(machine.encoder.learned, "is_own", False)
    require(network is None or is_wanted, f"{path} was not learned with a network of your own, so it takes none")
    return machine


def machine_from(document: dict[str, Any], path: PathLike, network: Any = None) -> Machine:
    check_stamp("machine", document, path, MACHINE_VERSION)
    try:
        machine = Machine(
            _whole_numbers(document["assignment"]),
            _whole_numbers(document["edges"]).reshape(len(document["edges"]), 4),
            _names(document["observation_names"]),
            _names(document["action_names"]),
            document["diagnosis"] and _diagnosis(**document["diagnosis"]),
            cut_off=tuple(_whole_numbers(document.get("cut_off", [])).tolist()),
            stochastic=document.get("stochastic", False),
            columns=_names(document.get("columns", [])),
            header=_names(document.get("header", [])),
        )
        require(isinstance(machine.stochastic, bool), "'stochastic' must be true or false")
        require(not machine.header or set(machine.columns) <= set(machine.header), "its header lacks a column")
        limits = [machine.n_states, len(machine.action_names), machine.n_states, np.inf]
        require(
            machine.assignment.shape == (len(machine.observation_names),),
            "the observations and their states differ in number",
        )
        require(
            0 <= machine.assignment.min() <= machine.assignment.max() < len(machine.assignment),
            "a state is out of range",
        )
        require(np.all((machine.edges >= 0) & (machine.edges < limits)), "an edge is out of range")
        require(len(machine.edges) and machine.edges[:, 3].all(), "it needs edges, each with a count of at least 1")
        require(all(state in range(machine.n_states) for state in machine.cut_off), "a cut-off state is out of range")
        require(not machine.diagnosis or machine.diagnosis.verdict in VERDICTS, "its verdict is unknown")
        if document["encoder"]:
            rule = partial(_neural, Path(path), network) if "weights_sha256" in document["encoder"] else _linear
            machine = replace(machine, encoder=_encoder(machine.n_states, rule, **document["encoder"]))
    except (KeyError, TypeError, ValueError, OverflowError, IndexError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is a damaged machine ({problem})") from error
    return machine


def _diagnosis(findings: Iterable[dict] = (), **rest: Any) -> Diagnosis:
    diagnosis = Diagnosis(**rest, findings=[Finding(**finding) for finding in findings])
    texts = diagnosis.causes + diagnosis.thin_observations + diagnosis.cannot_rule_out
    require(isinstance(texts, list) and all(isinstance(text, str) for text in texts), "its causes must be text")
    shares = diagnosis.held_out_accuracy or 0, diagnosis.held_out_coverage
    require(all(isinstance(share, int | float) for share in shares), "its held-out scores must be numbers")
    return diagnosis


def _whole_numbers(values: list) -> NDArray:
    numbers = np.array(values, np.int64)
    require(np.array_equal(numbers, values), "a state, an action or a count is not a whole number")
    return numbers


def _names(names: list) -> tuple[str, ...]:
    valid = isinstance(names, list) and all(isinstance(name, str) for name in names) and len(set(names)) == len(names)
    require(valid, "its names must be lists of text, with no name twice")
    return tuple(names)


def _as_document(encoder: FrameEncoder) -> dict[str, Any] | None:
    rule = encoder.learned
    if isinstance(rule, LinearEncoder):
        fields = asdict(replace(rule, states=encoder.states_of(rule.states)))
    elif isinstance(rule, NeuralEncoder):
        digest = hashlib.sha256(rule.weights).hexdigest()
        fields = {"weights_sha256": digest, "own_network": rule.is_own, "codes": encoder.codes}
    else:
        warnings.warn("the machine is saved without its encoder, which is your own code", stacklevel=5)
        return None
    return {"shape": encoder.shape, "familiar": encoder.familiar and asdict(encoder.familiar), **fields}


def _encoder(
    n_states: int, rule: Callable[..., FrameEncoder], shape: list, familiar: dict | None = None, **fields: Any
) -> FrameEncoder:
    encoder = rule(n_states, tuple(shape), **fields)
    if familiar is None:
        return encoder
    ranges = Familiar(**{name: np.array(values, float) for name, values in familiar.items()})
    ranges.complaint(np.zeros((1, *shape)))
    return replace(encoder, familiar=ranges)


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
    path: Path, network: Any, n_states: int, shape: tuple[int, ...], weights_sha256: str, own_network: bool, codes: list
) -> FrameEncoder:
    beside, rising = weights_beside(path), _whole_numbers(codes)
    require(beside.is_file(), f"its encoder's weights, {beside.name}, are not beside it")
    weights = beside.read_bytes()
    require(hashlib.sha256(weights).hexdigest() == weights_sha256, f"{beside.name} is not the file it was saved with")
    require(rising.shape == (n_states,) and np.all(np.diff(rising) > 0), "it needs a code for each state, rising")
    require(all(isinstance(side, int) and side > 0 for side in shape), "its frames have no shape")
    return FrameEncoder(NeuralEncoder(weights, shape, bool(own_network), network), shape, rising)


def assignment_csv(machine: Machine) -> str:
    thin = set(machine.diagnosis.thin_observations if machine.diagnosis else ())
    pairs = zip(machine.observation_names, machine.assignment.tolist(), strict=True)
    return _csv(["observation", "state", "thin"], ([_inert(name), state, name in thin] for name, state in pairs))


def transitions_csv(machine: Machine) -> str:
    rows: list[list[Any]] = [
        [
            s,
            _inert(machine.action_names[a]),
            t,
            count,
            "usual" if machine.transitions[s, a] == t else "slip" if machine.stochastic else "conflict",
        ]
        for s, a, t, count in machine.edges.tolist()
    ]
    rows += [[s, _inert(machine.action_names[a]), "", 0, "unseen"] for s, a in machine.unseen.tolist()]
    return _csv(["state", "action", "next_state", "count", "status"], sorted(rows, key=lambda row: row[0]))


def dot(machine: Machine) -> str:
    """Every edge that was seen, with its count, for Graphviz. Conflicting edges are dashed."""
    lines = [f"// acdfrepro machine, format version {FORMAT_VERSION}", "digraph machine {"]
    lines += [f"  {state};" for state in range(machine.n_states)]
    for s, a, t, count in machine.edges.tolist():
        label = machine.action_names[a].replace("&", "&amp;").replace("\\", "\\\\").replace('"', '\\"')
        style = "" if machine.transitions[s, a] == t else ", style=dashed"
        lines.append(f'  {s} -> {t} [label="{label} ({count})"{style}];')
    return "\n".join([*lines, "}\n"])


def _inert(label: str) -> str:
    """A spreadsheet would run a label that starts like a formula, unless an apostrophe comes first."""
    return (
        "'" + label if re.match(r"\s*[=+\-@]|[\t\r]", label) and not re.fullmatch(r"[+-]\d+(\.\d+)?", label) else label
    )


def _csv(header: Sequence[str], rows: Iterable[list[Any]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow([*header, "format_version"])
    writer.writerows([*row, FORMAT_VERSION] for row in rows)
    return text.getvalue()
