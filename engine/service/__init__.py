"""The detached process: socket, command handlers, recovery and wiring."""
