"""Ask the four questions, and sum up their answers. The same rules judge every learner, on labels and on frames."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acdfrepro.core.diagnosis import Diagnosis, Finding
from acdfrepro.core.machine import MAX_CONFLICTS, Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.caveats import cannot_rule_out
from acdfrepro.diagnosis.covered import covered, min_steps
from acdfrepro.diagnosis.identified import identified
from acdfrepro.diagnosis.markov import markov, marks_no_resets
from acdfrepro.diagnosis.prediction import held_out_scores, thin_observations
from acdfrepro.diagnosis.sufficient import sufficient


def diagnosed(machine: Machine, data: Trajectories, held_out: NDArray, seed: int) -> Machine:
    """With its diagnosis, and whether it is stochastic. `held_out` marks the steps that its encoder never saw."""
    # Many conflicts are put down to chance, unless something predicts them. In frames they may be misreadings.
    machine = replace(machine, stochastic=not data.has_frames and machine.conflict_share > MAX_CONFLICTS)
    scores, rng = held_out_scores(machine, data, held_out), np.random.default_rng(seed)
    with threadpool_limits(1):  # sums depend on the number of threads
        answered = [
            markov(machine, data, rng),
            sufficient(machine, data, held_out, rng),
            identified(machine, data, held_out, scores, rng),
            covered(machine, data),
        ]
    answers, findings = [answer for answer, _ in answered], [one for _, found in answered for one in found]
    is_refuted, is_short = not (answers[0].passed and answers[1].passed), machine.tries.sum() < min_steps(data)
    machine = replace(machine, stochastic=machine.stochastic and not is_refuted and not is_short)
    if is_short:  # which explains all the rest
        findings.sort(key=lambda found: found.code != "few-rows")
    elif findings and marks_no_resets(data):
        findings[0] = _naming_resets(findings[0])

    codes = [found.code for found in findings]
    verdict = "sound" if not codes else "partial" if codes == ["untried"] else "doubtful"
    thin = [machine.observation_names[index] for index in thin_observations(machine, data)]
    caveats = [] if verdict == "doubtful" else cannot_rule_out(machine, data, len(thin))
    causes = [found.cause for found in findings]
    return replace(machine, diagnosis=Diagnosis(verdict, causes, *scores, thin, findings, caveats, answers))


def _naming_resets(found: Finding) -> Finding:
    if found.code in ("unmarked-resets", "rarely-repeats", "no-comparison", "few-rows", "untried"):
        return found
    cause = f"{found.cause}; the log flags no end of an episode, so unmarked resets could also be the cause"
    return replace(found, cause=cause, advice=f"{found.advice} If the log has resets, mark them.")
