"""Pilots, and the Experiment stage of a study."""
