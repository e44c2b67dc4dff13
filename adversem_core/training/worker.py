"""The process that `launch` starts. It says how far it is, and ends when its input closes."""

import gc
import json
import os
import pickle
import shutil
import sys
import threading
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.training.launch import MARK


def _work(orders: Path) -> int:
    threading.Thread(target=_end_with_parent, args=[orders.parent], daemon=True).start()
    gc.disable()  # it would take a quarter of the imports' time, and find nothing
    from adversem_core.training.job import train_judge

    gc.freeze()
    gc.enable()
    try:
        for job in pickle.loads(orders.read_bytes()):
            for progress in train_judge(job):
                if os.environ.get("RANK", "0") == "0":
                    _say(progress)
    except AdversemError as error:
        _say(str(error))
        return 1
    return 0


def _say(message: object) -> None:
    os.write(1, f"{MARK}{json.dumps(message)}\n".encode())


def _end_with_parent(folder: Path) -> None:
    os.read(0, 1)
    shutil.rmtree(folder, ignore_errors=True)
    os._exit(1)


if __name__ == "__main__":
    sys.exit(_work(Path(sys.argv[1])))
