"""How many threads to compute with, so that a busy or a limited machine slows work only in proportion."""

import os

#: OpenMP's threads spin while they wait, and so starve one that has lost its core to another process.
#: This lets them sleep after some microseconds. spaCy's and NumPy's matrices are too small for threads.
_THREAD_DEFAULTS = {"GOMP_SPINCOUNT": "2000", "KMP_BLOCKTIME": "0", "OPENBLAS_NUM_THREADS": "1"}


def count_cpus() -> int:
    """Return the CPUs that this process may use, within its affinity and its container's quota."""
    import joblib

    return int(joblib.cpu_count())


def set_thread_defaults() -> None:
    """Set what torch and NumPy read when they are first imported. The user's own values win."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _THREAD_DEFAULTS.items():
            os.environ.setdefault(name, value)
