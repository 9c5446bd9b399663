"""The experiments on what we added to the papers."""
