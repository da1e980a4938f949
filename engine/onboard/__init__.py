"""From a repository to the settings of a run: a survey, a smoke run, and `autosci.toml`."""
