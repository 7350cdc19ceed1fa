"""The guess of every ready model: each part proposes a few candidates, and least squares choose among them.

These kernels are compiled once. The linker gives them a model's curves, and its form: see `models.forms`.
"""
