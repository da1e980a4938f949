"""Projects that `demo` copies and runs."""
