"""The child process in which litellm runs, with the keys of one run. The engine imports nothing from here."""
