"""Chooses the values to try next. It loads NumPy, so the tuner imports it in a thread."""
