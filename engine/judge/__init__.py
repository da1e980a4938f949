"""Decides whether a result is believed."""
