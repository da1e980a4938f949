"""Widgets that draw only the lines on screen, and repaint only those that changed."""
