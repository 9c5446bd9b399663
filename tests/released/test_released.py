"""What the first release offered and wrote still works. `files/` was written by commit 5692507, and never changes."""

import argparse
import inspect
import json
import pkgutil
import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest
from safetensors.numpy import save_file

import acdfrepro
from acdfrepro import deep, load_machine, plan, save_machine
from acdfrepro.cli.parser import build_parser
from acdfrepro.deep.tensors import read_tensors, write_tensors
from acdfrepro.experiments.deep import GRIDS
from acdfrepro.io.files import DATA

FILES = Path(__file__).parent / "files"
SURFACE, OUTPUTS, LAYOUT = (
    json.loads((FILES / f"{name}.json").read_text()) for name in ("surface", "outputs", "paper-layout")
)
RUN = deep.Settings("track", codes=48, steps=140)
TRAIN = ("train", "track", "--codes", 48, "--steps", 140, "--device", "cpu", "--out", "runs")


@pytest.mark.parametrize("name", SURFACE["api"])
def test_every_name_takes_the_arguments_that_it_took(name):
    found, old = pkgutil.resolve_name(name), SURFACE["api"][name]
    if old is not None:
        now = list(inspect.signature(found).parameters.values())
        described = [[one.name, one.kind.name, None if one.default is one.empty else repr(one.default)] for one in now]
        by_place = [parameter for parameter in old if parameter[1] == "POSITIONAL_OR_KEYWORD"]
        assert described[: len(by_place)] == by_place and all(parameter in described for parameter in old)
        assert all(parameter in old or parameter[2] is not None for parameter in described)  # new ones are optional


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_every_command_takes_the_flags_that_it_took(command):
    parser = build_parser()
    for word in command.split():
        parser = next(one for one in parser._actions if isinstance(one, argparse._SubParsersAction)).choices[word]
    for flag, choices in SURFACE["flags"][command].items():
        if flag in ("--K", "-k", "--k"):  # spare spellings of -K, dropped as the changelog says
            continue
        now = parser._option_string_actions[flag].choices
        assert now is None or set(choices) <= set(now)


def test_the_old_imports_and_gymnasium_ids_work():
    from acdfrepro.catalog import get

    assert get("control").n_states == 5
    assert gymnasium.make("acdfrepro.worlds.envs:acdfrepro/Track-v0").reset(seed=0)[0].shape == (11, 99)


def test_commands_print_what_they_printed(cli):
    for name, words in {
        "log": ("learn", DATA / "examples" / "periodic.csv"),
        "plan": ("plan", FILES / "log-machine.json", "a0", "e1"),
        "analyze": ("analyze", "periodic"),
    }.items():
        assert cli.json(*words).items() >= OUTPUTS[name].items()
    now, old = cli.json("learn", FILES / "frames.npz"), OUTPUTS["frames"]
    assert now.keys() >= old.keys() and now["verdict"] == old["verdict"]
    assert len(set(zip(now["assignment"], old["assignment"], strict=True))) == now["states"] == old["states"]


@pytest.mark.parametrize("kind", ["log", "frames"])
def test_a_machine_opens_whole(kind, tmp_path):
    save_machine(load_machine(FILES / f"{kind}-machine.json"), tmp_path / "again.json")
    old = json.loads((FILES / f"{kind}-machine.json").read_text())
    old["diagnosis"] |= {"findings": [], "cannot_rule_out": [], "answers": []}
    old["encoder"] = old["encoder"] and old["encoder"] | {"familiar": None}
    added = {"format_version": 4, "cut_off": [], "stochastic": False, "columns": [], "header": []}
    added |= {"masked": [], "drops_clock": False, "unreduced": None, "origins": [], "source": "", "learner": ""}
    assert json.loads((tmp_path / "again.json").read_text()) == old | added


def test_a_machine_from_frames_still_reads_them(tmp_path):
    machine, frames = load_machine(FILES / "frames-machine.json"), np.load(FILES / "frames.npz")["observations"]
    assert machine.encoder(frames).tolist() == OUTPUTS["frames"]["assignment"]
    assert plan(machine, frames[0], frames[7]) == plan(machine, 0, 7)
    acdfrepro.write_report(machine, tmp_path, frames)
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("data:image/png") == 3 * machine.n_states + 1


def test_a_finished_run_is_read_and_tabulated(cli, monkeypatch):
    shutil.copytree(FILES / "runs", "runs")
    assert cli.json(*TRAIN) == OUTPUTS["train"]
    encoder = deep.load_encoder(Path("runs", RUN.name, "encoder.safetensors"))
    assert encoder(deep.get_world("track").trials(0)[0][:100]).tolist() == OUTPUTS["codes"]
    monkeypatch.setitem(GRIDS, "table1", [RUN])
    cli("reproduce", "deep", "--grid", "table1", "--out", ".")
    assert pd.read_csv("deep.csv").step.tolist() == [row["step"] for row in OUTPUTS["train"]["evaluations"]]


def test_a_run_resumes_from_its_checkpoint(cli):
    Path("runs", RUN.name).mkdir(parents=True)
    shutil.copy(FILES / "checkpoint.safetensors", Path("runs", RUN.name))
    now, old = cli.json(*TRAIN), OUTPUTS["train"]
    assert now.keys() >= old.keys() and now["evaluations"][:-1] == old["evaluations"][:-1]
    assert now["loss_curve"] == []  # it took only the last five steps, in which the curve has no point
    assert now["evaluations"][-1]["loss"] == pytest.approx(old["evaluations"][-1]["loss"], rel=1e-3)


@pytest.mark.parametrize("kind", ["encoder", "checkpoint"])
def test_a_cut_off_or_edited_file_gets_one_line(kind, tmp_path):
    path = tmp_path / f"{kind}.safetensors"
    shutil.copy(next(FILES.rglob(path.name)), path)
    whole, (tensors, document) = path.read_bytes(), read_tensors(path, kind)
    write_tensors(path, kind, dict(list(tensors.items())[1:]), document)
    for content in (path.read_bytes(), whole[: len(whole) // 2], b""):
        path.write_bytes(content)
        with pytest.raises(acdfrepro.InputError, match=path.name) as raised:
            deep.load_encoder(path) if kind == "encoder" else deep.train(RUN, folder=tmp_path)
        assert "\n" not in str(raised.value)


def test_the_papers_network_opens_files_of_its_old_layout(tmp_path):
    """Real ones take 60 MB, so these have their names, shapes and headers, and small random numbers."""
    rng = np.random.default_rng(0)
    for kind, layout in LAYOUT.items():
        tensors = {name: np.array(rng.random(shape) / 100, dtype) for name, (dtype, shape) in layout["tensors"].items()}
        save_file(tensors, tmp_path / f"{kind}.safetensors", layout["metadata"])
    loaded = deep.load_encoder(tmp_path / "encoder.safetensors").state_dict()
    assert all(np.array_equal(loaded[name], value) for name, value in tensors.items())
    run = deep.train(deep.Settings("track", profile="paper", steps=3), device="cpu", folder=tmp_path)
    earlier = json.loads(LAYOUT["checkpoint"]["metadata"]["acdfrepro"])
    assert run.evaluations[-1]["step"] == 3 and run.cpu_seconds > earlier["cpu_seconds"]
