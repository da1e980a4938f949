"""Runs executions as Slurm jobs, through Slurm's own commands and a file system that the nodes share.

submitit is not used: it keeps each job, and so the caller's environment, in a file.
"""
