"""Edits in the user's editor. Each stays on disk until the engine has accepted it, and opens again next time."""
