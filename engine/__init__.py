"""The detached process that runs experiments, and its client in `api`."""
