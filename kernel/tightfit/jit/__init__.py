"""All that touches the internals of numba or LLVM on behalf of the kernels. `records` needs neither."""
