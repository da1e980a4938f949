"""Finds the header and the rows of a table in a grid of cells, as people lay one out."""
