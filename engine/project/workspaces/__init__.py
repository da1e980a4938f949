"""The run's copy of the project, and the folders that commands run in."""
