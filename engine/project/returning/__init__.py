"""Brings a node's files back to the user: into the checkout, onto a branch or into a new folder."""
