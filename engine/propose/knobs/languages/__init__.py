"""One finder of literals for each language."""
