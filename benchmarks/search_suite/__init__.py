"""The tasks, the rivals and the simulated runs of `bench_search.py`."""
