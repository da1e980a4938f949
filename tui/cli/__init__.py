"""The subcommands. Textual is loaded only to open the UI."""
