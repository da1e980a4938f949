"""Checks and times a Triton kernel against a PyTorch reference.

It runs in the user's interpreter, which may be older than ours and lack autosci. So it imports only itself, torch and
triton. The proctor holds the reference and writes the result. It never imports a candidate: workers do.
"""
