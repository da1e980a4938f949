"""The checks of `doctor`. They run in a process of their own, so that they need no working engine."""
