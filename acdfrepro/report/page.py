"""The report as one page: a template, with the machine, the style and the scripts inside it."""

from pathlib import Path
from typing import Any

import jinja2
from numpy.typing import NDArray

from acdfrepro.core.machine import Machine
from acdfrepro.io.files import FORMAT_VERSION
from acdfrepro.report.diagram import has_faint_slips, whole_diagram
from acdfrepro.report.pictures import example_frames, pixel_shares
from acdfrepro.report.summary import summary

ASSETS = Path(__file__).parent / "assets"
SCRIPTS = ("machine", "elements", "diagram", "state", "search", "plan", "lists", "main")  # joined into one module
QUESTIONS = {
    "markov": "are the state and the action all that is needed to predict the next state?",
    "sufficient": "do the states keep all that the observations say about the actions?",
    "identified": "does the data support each merge, and each distinction?",
    "covered": "has each move been seen often enough?",
}


def page(machine: Machine, frames: NDArray | None) -> str:
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.from_string(_asset("page.html")).render(
        machine=machine,
        summary=[line for line in summary(machine) if not line.startswith(("Verdict", " "))],
        questions=QUESTIONS,
        pixels=pixel_shares(machine),
        data=_for_scripts(machine, frames),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in SCRIPTS),
        version=FORMAT_VERSION,
    )


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _for_scripts(machine: Machine, frames: NDArray | None) -> dict[str, Any]:
    state, action, successor, _ = machine.edges.T
    finer = machine.unreduced
    return {
        "noun": "frame" if machine.encoder else "observation",
        "nStates": machine.n_states,
        "stochastic": machine.stochastic,
        "faintSlips": has_faint_slips(machine),
        "cutOff": machine.cut_off,
        "masked": machine.masked,
        "actions": machine.action_names,
        "observations": machine.observation_names,
        "assignment": machine.assignment.tolist(),
        "usual": machine.edges[machine.transitions[state, action] == successor].tolist(),
        "conflicts": machine.conflicts.tolist(),
        "origins": machine.origins,
        "unreduced": finer and {"assignment": finer.assignment.tolist(), "transitions": finer.transitions.tolist()},
        "verdict": machine.diagnosis and machine.diagnosis.verdict,
        "thin": machine.diagnosis.thin_observations if machine.diagnosis else [],
        "diagram": whole_diagram(machine),
        "examples": example_frames(machine, frames) if machine.encoder and frames is not None else None,
    }
