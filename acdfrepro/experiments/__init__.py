"""Each experiment as a grid of settings, one runner, one store of results, and the paper's claims as checks."""
