"""Learn, go to what is least known, and learn again, until fresh steps confirm the machine."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from acdfrepro.core.base import LEARNERS, plural, require
from acdfrepro.core.closure import controls_nothing
from acdfrepro.core.diagnosis import Diagnosis
from acdfrepro.core.encoder import UNKNOWN, Encoder, Learner, codes_of
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.findings import doubted, finding
from acdfrepro.learners.choice import choose_learner
from acdfrepro.pipeline.counting import counted
from acdfrepro.pipeline.exploring.policy import RESET, CountPolicy
from acdfrepro.pipeline.exploring.validation import Validation, is_ready
from acdfrepro.pipeline.learning import judged, learn_with, require_learnable
from acdfrepro.worlds.walk import Walk

# For labels, frames and the neural learner: the fewest steps in a round, and the random moves after each experiment.
PACES = {"labels": (100, 0), "frames": (1000, 5), "neural": (10_000, 5)}
GROWTH = 0.25  # a round adds at least this share to the steps, so that all the learning costs a few times the last
SEGMENTS = 5  # into which a round is cut, so that it can end early
MAX_USEFUL_CONFLICTS = 0.3  # with more, the states of frames are mostly noise, and a policy must not follow them


class Explorer:
    """`rounds` gathers the steps, and `result` judges what they show, whenever it is called."""

    def __init__(
        self,
        walk: Walk,
        budget: int,
        learner: Learner | str | None,
        resets: bool,
        seed: int,
        progress: bool = False,
        **training: Any,
    ) -> None:
        self.walk, self.budget, self.resets, self.seed = walk, budget, resets, seed
        self.rng = np.random.default_rng([seed, 1])
        self.learner = choose_learner(learner, seed=seed, show=progress and learner == "neural", **training)
        axes = np.ndim(walk.here.label)
        kind = "neural" if learner == "neural" else "frames" if axes else "labels"
        if learner in LEARNERS and training.get("network") is None:  # so that no steps are taken in vain
            reads = "labels" if learner == "merge" else "arrays"
            require((reads == "arrays") == (axes > 0), f"the {learner} learner needs observations that are {reads}")
        self.least, self.tail = PACES[kind]
        if kind == "frames" and learner in (None, "linear"):
            self.learner = self._linear
        self.machine: Machine | None = None
        self.is_confirmed = False

    def rounds(self) -> Iterator[Machine]:
        """The machine that each round begins with."""
        if self.walk.steps == 0:
            self._wander()
        while self.walk.steps < self.budget and not self.is_confirmed:
            data = self.walk.data()
            require_learnable(data)
            if data.has_frames and not np.any(data.observations != data.observations[0]):
                self._wander()
                continue
            self.machine = machine = counted(self.learner(data), data)
            yield machine
            policy = CountPolicy(machine, data, self.tail, self.resets, self.rng)
            if not _is_useful(machine):
                self._wander()
                continue
            if is_ready(policy):
                validation = Validation(CountPolicy(machine, data, 0, self.resets, self.rng))
                if self._follow(validation.policy, max(validation.patience, 2 * self.walk.steps), validation):
                    self._confirm(machine, len(data))
            if self.is_confirmed:
                return
            if machine.encoder or not policy.has_untried:
                self._follow(policy, self._round())
            else:  # one try shows where a move between labels leads, so learn again soon after each has had one
                steps = self._round() // SEGMENTS
                for _ in range(SEGMENTS):
                    self._follow(policy, steps * policy.has_untried)

    def recall(self, n_states: int) -> None:
        """The steps so far once confirmed a machine of so many states. If it is learned again, no more are needed."""
        machine = learn_with(self.walk.data(), self.learner, self.seed)
        if machine.diagnosis and machine.diagnosis.verdict == "sound" and machine.n_states == n_states:
            self.machine, self.is_confirmed = machine, True

    def result(self) -> Machine:
        if self.is_confirmed and self.machine:
            return self.machine
        machine = learn_with(self.walk.data(), self.learner, self.seed)
        assert machine.diagnosis
        # A new state may be merged with an old one, or read as one, and only the validation would show it.
        merges_nothing = machine.encoder is None and machine.n_states == len(machine.assignment)
        return machine if machine.diagnosis.verdict == "partial" and merges_nothing else self.unconfirmed(machine)

    def last_machine(self) -> Machine:
        """The last round's, with the later steps counted through it. A new label gets a state of its own."""
        assert self.machine
        if self.machine.encoder:
            return self.unconfirmed(counted(self.machine.encoder.learned, self.walk.data()))
        states = np.fromiter(map(_encoder_of_one(self.machine), self.walk.data().observation_names), int)
        states = np.where(states == UNKNOWN, self.machine.n_states + np.arange(len(states)), states)
        return self.unconfirmed(counted(states.take, self.walk.data()))

    def unconfirmed(self, machine: Machine) -> Machine:
        cause = f"after {plural(self.walk.steps, 'step')}, fresh ones had not yet confirmed the machine"
        known = machine.diagnosis or Diagnosis("doubtful", [], None, 0.0, [])
        findings = [finding("unconfirmed", cause, steps=self.walk.steps), *known.findings]
        return replace(machine, diagnosis=doubted(known, findings))

    def _round(self) -> int:
        """Near the end of the budget, rounds shrink, to leave room for a validation."""
        left = self.budget - self.walk.steps
        return min(max(self.least, int(GROWTH * self.walk.steps)), max(int(GROWTH * left), self.least // 2))

    def _wander(self) -> None:
        self.walk.run(min(self.walk.steps + self._round(), self.budget), self.rng, self.budget)

    def _follow(self, policy: CountPolicy, steps: int, validation: Validation | None = None) -> bool:
        """Take a policy's steps, and return whether they passed the validation."""
        walk, read, table = self.walk, _encoder_of_one(policy.machine), policy.machine.transitions
        end, state = min(walk.steps + steps, self.budget), read(walk.here.label)
        while walk.steps < end and not (validation and (validation.has_passed or validation.has_failed)):
            action = RESET if walk.has_ended else policy(state, not walk.is_at_start)
            if action == RESET or (validation and self.resets and not policy.wanted.any() and not walk.is_at_start):
                walk.reset()
                state = read(walk.here.label)
                if validation:
                    validation.started(state)
                continue
            action = walk.allowed(action, walk.here, self.rng)
            walk.step(action, self.rng, self.budget)
            seen = read(walk.here.label)
            if validation:
                validation.stepped(state, action, seen)
            is_predicted = seen == UNKNOWN and state != UNKNOWN and table[state, action] != UNSEEN
            state = int(table[state, action]) if is_predicted else seen
        return bool(validation and validation.has_passed)

    def _confirm(self, machine: Machine, known_rows: int) -> None:
        data = self.walk.data()
        if machine.encoder:  # the very encoder that passed, with the validation as its held-out steps
            after, fresh = counted(machine.encoder.learned, data), np.arange(len(data)) >= known_rows
            after = judged(after, data, fresh, self.seed)
        else:
            after = learn_with(data, self.learner, self.seed)
        assert after.diagnosis
        if after.diagnosis.verdict == "sound" and after.n_states == machine.n_states:
            self.machine, self.is_confirmed = after, True

    def _linear(self, data: Trajectories) -> Encoder:
        from acdfrepro.pipeline.exploring.focus import linear_again  # scikit-learn is slow to import

        return linear_again(data, self.machine if self.machine and _is_useful(self.machine) else None, self.seed)


def _is_useful(machine: Machine) -> bool:
    return not machine.encoder or (machine.conflict_share < MAX_USEFUL_CONFLICTS and not controls_nothing(machine))


def _encoder_of_one(machine: Machine) -> Callable[[Any], int]:
    if encoder := machine.encoder:
        state_of = {code: state for state, code in enumerate(encoder.codes.tolist())}
        return lambda frame: state_of.get(int(codes_of(encoder.learned, frame[None])[0]), UNKNOWN)
    states = dict(zip(machine.observation_names, machine.assignment.tolist(), strict=True))
    return lambda label: states.get(str(label), UNKNOWN)
