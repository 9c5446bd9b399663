"""The `neural` learner, for frames that no linear encoder can read."""
