"""Turns a target into changes to files."""
