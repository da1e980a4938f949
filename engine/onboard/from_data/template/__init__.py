"""Scripts that a project from data begins with. They use only the standard library."""
