"""The engine's process as a client sees it: its state folder, its socket, and starting, stopping and replacing it."""
