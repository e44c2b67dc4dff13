"""Child processes that can be killed, and that end when their parent does, even by SIGKILL.

A child's standard input is a two-way `multiprocessing` connection. Nothing that it prints can
corrupt a message, and the ranks that torchrun starts inherit the connection. It is started with
`subprocess`, since `multiprocessing` would run the user's main script again in it.
"""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe
from queue import SimpleQueue
from typing import Any, Self

from adversem_core.errors import AdversemError, Paused


class ChildProcess:
    """The parent holds this handle on a Python process that creates a `ParentConnection`.

    *arguments* follow `python` on the command line, and *options* are those of `Popen`. Leaving
    a `with` block kills the process.
    """

    def __init__(self, arguments: Sequence[str], **options: Any) -> None:
        self._connection, childs_end = Pipe()
        with childs_end:
            self.process = subprocess.Popen(
                # -P keeps a folder in the working directory from standing in for a package.
                [sys.executable, "-P", *arguments],
                stdin=childs_end.fileno(),
                start_new_session=True,  # Ctrl-C is the parent's to handle
                **options,
            )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def send(self, message: object) -> None:
        """Send a message. If the child has ended, the next `receive` says so."""
        with suppress(OSError):
            self._connection.send(message)

    def receive(self, timeout: float | None = None) -> Any:
        """Return the next message, or raise the `AdversemError` that ended the child.

        It raises `TimeoutError` after *timeout* seconds, and `EOFError` if the child has ended.
        """
        try:
            is_ready = self._connection.poll(timeout)
            message = self._connection.recv() if is_ready else TimeoutError()
        except OSError:  # it ended with a message unread or half written
            raise EOFError from None
        if isinstance(message, AdversemError | TimeoutError):
            raise message
        return message

    def __iter__(self) -> Iterator[Any]:
        """Yield each message, and finish when the process has ended."""
        with suppress(EOFError):
            while True:
                yield self.receive()
        self.process.wait()

    def stop(self, grace: float = 0) -> int:
        """Give it *grace* seconds to end, kill it and its descendants, and return its exit code."""
        import psutil  # here, so that a child starts without it

        descendants = []
        if self.process.poll() is None:  # else its pid may be another's
            with suppress(psutil.Error):
                descendants = psutil.Process(self.process.pid).children(recursive=True)
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(grace)
        self.process.kill()
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        return self.process.wait()


class ParentConnection:
    """This is the child's end of the connection. It ends the process once the parent closes it.

    *before_exit* is called first, on another thread. An `AdversemError` that leaves a `with` block
    is sent to the parent.
    """

    def __init__(self, before_exit: Callable[[], object] = lambda: None) -> None:
        self._connection = Connection(os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # so that input() cannot take a message
        self._messages: SimpleQueue[Any] = SimpleQueue()
        threading.Thread(target=self._listen, args=[before_exit], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, AdversemError):
            # As a base class, since a subclass may take other arguments and fail to unpickle.
            self.send((Paused if isinstance(error, Paused) else AdversemError)(str(error)))
            sys.exit(1)

    def send(self, message: object) -> None:
        """Send a message, unless the parent is gone."""
        with suppress(OSError):
            self._connection.send(message)

    def __iter__(self) -> Iterator[Any]:
        """Yield each message until the parent closes the connection."""
        return map(pickle.loads, iter(self._messages.get, None))

    def _listen(self, before_exit: Callable[[], object]) -> None:
        with suppress(EOFError, OSError):
            while True:
                self._messages.put(self._connection.recv_bytes())
        self._messages.put(None)
        before_exit()
        os._exit(1)
