"""The research lifecycle: `work.py`, which makes a stage durable, and the five stages."""
