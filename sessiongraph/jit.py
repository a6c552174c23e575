"""How this package compiles its CPU kernels with numba."""

import functools
import threading
from collections.abc import Callable
from typing import Any

import numba
import torch

# Sums may be reordered, which is what lets them vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_this_thread = threading.local()  # Numba keeps a thread count for each calling thread.


def kernel(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
    """Compiles a function on first use, and keeps the result on disk.

    It runs on one thread, so it is safe in a forked data loader.
    """
    jit = functools.partial(
        numba.njit, function, fastmath=_FAST_MATH, error_model="numpy", nogil=True, **options
    )
    try:
        return jit(cache=True)
    except RuntimeError:  # Neither the package nor the user's cache folder can be written.
        return jit()


def parallel_kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Like :func:`kernel`, but runs ``prange`` loops on as many threads as torch uses."""
    compiled = kernel(function, parallel=True)

    @functools.wraps(function)
    def launch(*arguments: Any) -> Any:
        threads = torch.get_num_threads()
        if threads != getattr(_this_thread, "threads", None):
            numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))
            # Starting numba's pool overwrites the OpenMP thread count, which torch shares.
            torch.set_num_threads(threads)
            _this_thread.threads = threads
        return compiled(*arguments)

    return launch
