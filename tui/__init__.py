"""The terminal UI and the subcommands: clients of the engine."""
