"""What the UI, the subcommands and the reports all say in the same words."""
