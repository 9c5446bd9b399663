"""The four answers, and the statistics behind them."""

import json
from dataclasses import replace
from importlib import import_module
from unittest.mock import patch

import numpy as np
import pytest

from acdfrepro import ExBMDP, Finding, learn, load_machine, save_machine, write_report
from acdfrepro.core.statistics import held_out_gain, log_bayes_factor
from acdfrepro.diagnosis.covered import tries_needed
from acdfrepro.diagnosis.findings import ADVICE, doubted
from acdfrepro.experiments.additions.ablations import PARTS, ablated
from acdfrepro.report.summary import summary
from acdfrepro.worlds.cases import CASES, case_task
from acdfrepro.worlds.catalog import grid_table
from acdfrepro.worlds.walks import Setting, walked

WALK = ExBMDP(grid_table(3)).sample(2000)


def test_a_sound_machine_shows_all_four_answers_everywhere(tmp_path):
    machine = learn(WALK)
    write_report(machine, tmp_path / "out")
    page, lines = (tmp_path / "out" / "report.html").read_text("utf-8"), "\n".join(summary(machine))
    assert [answer.question for answer in machine.diagnosis.answers] == list(ADVICE)[:4]
    assert machine.diagnosis.answers[3].statistic == machine.tries.min()
    for name in ("Markov", "Sufficient", "Identified", "Covered"):
        assert f"{name}: yes" in lines and f"<dt>{name}: " in page
    assert load_machine(tmp_path / "out").diagnosis == machine.diagnosis


@pytest.mark.parametrize("name", CASES)
def test_a_question_fails_just_when_its_statistic_does_and_a_finding_says_why(name):
    diagnosis = learn(case_task(name, 0).data, learner=lambda _: np.asarray).diagnosis
    for answer in diagnosis.answers:
        sign = -1 if answer.question == "covered" else 1
        is_explained = any(found.code in ADVICE[answer.question] for found in diagnosis.findings)
        assert answer.passed == (sign * answer.statistic <= sign * answer.threshold) == (not is_explained)


def test_a_code_that_is_gone_still_loads_and_prints(tmp_path):
    machine = learn(WALK)
    old = replace(doubted(machine.diagnosis, [Finding("odd-state", "an old cause", {}, "Old advice.")]), answers=[])
    save_machine(replace(machine, diagnosis=old), path := tmp_path / "machine.json")
    document = json.loads(path.read_text())
    del document["diagnosis"]["answers"]
    path.write_text(json.dumps(document))
    assert "  - an old cause [odd-state]" in summary(load_machine(path))


def test_the_tries_that_are_needed_by_hand():
    assert [tries_needed(share) for share in (0, 0.001, 0.1, 0.5)] == [1, 2, 2, 6]  # 1/32 > 0.02 > 1/64


def test_the_held_out_gain_by_hand():
    """Each fine label has one outcome, three times. The other five steps give it 2/5, and the other two give it 1."""
    gain = held_out_gain(np.array([0, 1]), np.array([0, 1]), np.array([0, 0]), np.array([3, 3]), prior=10)
    assert gain == pytest.approx(6 * np.log((2 + 10 * 2 / 5) / (2 + 10) / (2 / 5)))


@pytest.mark.parametrize("part", [part for parts in PARTS.values() for part in parts], ids=lambda part: part.name)
def test_each_ablation_names_a_part_that_exists(part):
    module, _, name = part.target.rpartition(".")
    assert hasattr(import_module(f"acdfrepro.{module}"), name)


def test_an_ablation_switches_its_part_off_for_one_run_only():
    verdicts = [ablated((name, "a clock, kept", 0)).verdict.item() for name in ("clocks", "none")]
    assert verdicts == ["sound", "doubtful"]


def test_frames_in_single_steps_cannot_show_that_half_a_ring_is_whole():
    ring, rng = (np.arange(6)[:, None] + [0, 1, -1]) % 6, np.random.default_rng(0)
    for limit, code in (1, "unsupported-merge"), (50, "missed-control"):
        task = walked(Setting(ring, np.eye(1), 0, limit=limit), 2000, rng)
        data = task.data.with_frames(np.eye(6)[task.states] + rng.normal(0, 0.05, (len(task.states), 6)))
        half = learn(data, learner=lambda _: lambda frames: frames.argmax(axis=1) % 3)
        assert [found.code for found in half.diagnosis.findings] == [code]


def test_frames_that_repeat_are_tested_as_labels_whoever_learned_them():
    frames = WALK.with_frames(np.eye(9)[WALK.observations])
    with patch("acdfrepro.diagnosis.sufficient._of_frames", lambda *_: []):
        columns = learn(frames, learner=lambda _: lambda frames: frames.argmax(axis=1) % 3)
    assert not columns.diagnosis.answers[1].passed


@pytest.mark.parametrize("most", [5, 10**6])
def test_the_bayes_factor_is_the_same_whether_or_not_its_counts_are_looked_up(most):
    one, other = np.random.default_rng(0).integers(most, size=(2, 100))
    assert np.array_equal(log_bayes_factor(one, other, 0.5), log_bayes_factor(one, other, np.full(100, 0.5)))
