"""Counts, the two losses, the exact search, and the learner for large logs."""
