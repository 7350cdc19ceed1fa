"""A fit as C source, rendered from the kernels' own Python.

`sources` loads the kernels for one lane and one precision. `translate` turns what a fit uses of them into
the small typed `tree`, and `prune` drops what is dead. `printer` writes that tree as C, and `runner` runs it
in Python with the same roundings.
"""
