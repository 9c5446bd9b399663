"""Learning a machine from frames of any shape, with no knowledge of their layout."""
