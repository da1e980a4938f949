"""Sharing this machine's cards and cores: between runs, and with other people."""
