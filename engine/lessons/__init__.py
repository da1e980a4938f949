"""Lessons: generalisations drawn from the results of a run. All but `ask.py` is pure."""
