"""A whole run as one file. What is read from such a file is untrusted."""
