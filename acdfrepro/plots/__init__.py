"""Functions from results to matplotlib figures, in one style. They draw, and compute nothing else."""
