"""Runs executions as Slurm jobs, through Slurm's own commands and a file system that the nodes share."""
