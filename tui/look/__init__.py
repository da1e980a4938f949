"""Colours, glyphs and the user's preferences."""
