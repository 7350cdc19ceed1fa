"""The call from Python: a fit as a CPython builtin. `plan` and `code` need no numba."""
