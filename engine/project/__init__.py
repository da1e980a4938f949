"""The user's project: its settings, its files, and bringing a result back to it."""
