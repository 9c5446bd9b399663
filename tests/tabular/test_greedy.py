"""Greedy merging, where episodes start and end."""

import numpy as np

from acdfrepro.core.labels import canonical
from acdfrepro.tabular.greedy import merge_codes
from acdfrepro.worlds.walks import Setting, walked

# State 0 is never entered. States 4 and 5 end the episode.
TABLE = np.array([[2, 3], [1, 2], [1, 3], [4, 5], [-1, -1], [-1, -1]])
TASK = walked(Setting(TABLE, np.eye(1), 0, start=0), 200, np.random.default_rng(0))


def test_halves_of_every_state_are_joined_and_a_start_is_not_joined_to_an_end():
    halves = 2 * TASK.states + np.random.default_rng(0).integers(2, size=len(TASK.states))
    assert np.array_equal(merge_codes(halves, TASK.data), canonical(TASK.states))


def test_a_few_misread_frames_do_not_join_two_ends():
    misread = TASK.states.copy()
    misread[np.flatnonzero(misread == 4)[:2]] = 5
    assert np.array_equal(merge_codes(misread, TASK.data), canonical(misread))
