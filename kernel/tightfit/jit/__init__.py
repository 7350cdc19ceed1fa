"""All that touches the internals of numba or LLVM on behalf of the kernels. `records` needs neither."""

import os

UNCOMPILED = os.environ.get("NUMBA_DISABLE_JIT", "0").strip() not in ("", "0")  # see `uncompiled`
