"""The process that does one job. It ends when its input closes, so it never outlives its parent."""

import os
import pickle
import sys
import threading
from pathlib import Path

from adversem_core.errors import AdversemError, Paused


def _work(orders: Path, failure: Path) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    from adversem_core.experiments.cells import do_job

    try:
        do_job(pickle.loads(orders.read_bytes()))
    except AdversemError as error:
        kind = Paused if isinstance(error, Paused) else AdversemError
        failure.write_bytes(pickle.dumps(kind(str(error))))


def _end_with_parent() -> None:
    os.read(0, 1)
    os._exit(1)


if __name__ == "__main__":
    _work(*map(Path, sys.argv[1:]))
