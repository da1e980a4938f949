"""Confinement of a child process: its environment, its deadline and its whole process tree."""
