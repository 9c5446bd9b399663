"""Whether a machine explains its data, by four questions. It knows no learner, and no learner calls into it."""
