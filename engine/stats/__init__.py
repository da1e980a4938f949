"""Pure statistics. They use `scipy.special` alone, since importing `scipy.stats` would take 45 MB more."""
