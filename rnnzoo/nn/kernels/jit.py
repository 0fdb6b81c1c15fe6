"""Compiling functions with Numba, once for each machine."""

import hashlib
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.extending import register_jitable

# Of the fast-math rules only fused multiply-add is allowed, so NaN still spreads.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}

subroutine = register_jitable(**_OPTIONS)
"""Marks a function that kernels may call. From Python, it stays a plain function."""

inlined = register_jitable(**_OPTIONS, forceinline=True)
"""The same for a short function of vectors, which then stay in their registers."""


def kernel(function: Callable[..., Any], *callees: Callable[..., Any]) -> Any:
    """Compile a function at its first call. It runs without the GIL, and is cached on disk.

    Numba notices only changes to the function's own file. So the cache is named after the source
    of this folder, and after that of any `callees` from elsewhere.
    """
    files = [
        *sorted(Path(__file__).parent.glob("*.py")),
        *(f.__code__.co_filename for f in callees),
    ]
    function.__qualname__ = "_".join([*(f.__name__ for f in (function, *callees)), _digest(*files)])
    try:
        compiled = numba.njit(function, nogil=True, cache=True, **_OPTIONS)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        return numba.njit(function, nogil=True, **_OPTIONS)

    def call(*arguments: Any) -> Any:
        try:
            return compiled(*arguments)
        except OSError:  # The cache could not be written. It is compiled, but has not yet run.
            return compiled(*arguments)

    return call


@cache
def _digest(*files: str | Path) -> str:
    return hashlib.sha256(b"".join(Path(file).read_bytes() for file in files)).hexdigest()[:12]
