"""How many cores to work on."""

import os


def usable_cores(most: int = 8) -> int:
    """Those that this process may run on."""
    has_affinity = hasattr(os, "sched_getaffinity")
    return min(len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1, most)


def threads_per_operation() -> int:
    """A recurrent step is too small to share out, so most cores are left to other operations."""
    return max(1, usable_cores(16) // 4)
