"""The call from Python: a fit as a CPython builtin. Only what is compiled needs numba."""
