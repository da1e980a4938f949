"""Turns a `Confinement` into what enforces it: rules on paths, mounts or grants, and private folders."""
