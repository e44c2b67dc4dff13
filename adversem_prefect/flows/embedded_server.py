"""The server that records a command's flows where the user has set none.

Every command waits for it, so it starts early and leaves out what one flow does not need.
"""

import gc
import os
import socket
import sys
from contextlib import AbstractContextManager, nullcontext

from adversem_prefect.flows.child_server import ChildServer, child_server, serve_app

_UNLESS_ONE_IS_SET = "--unless-one-is-set"
# Only a UI needs the catalogue of blocks. Saving a block registers its own type.
_WITHOUT_BLOCKS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


def embedded_server() -> AbstractContextManager[ChildServer]:
    return child_server([__name__])


def head_start() -> AbstractContextManager[ChildServer | None]:
    """Start the server while the caller checks its input and imports Prefect, if that is to do.

    Only Prefect can tell whether a profile names a server, so the child looks for itself.
    """
    if os.environ.get("PREFECT_API_URL") or "prefect" in sys.modules:
        return nullcontext()
    return child_server([__name__, _UNLESS_ONE_IS_SET])


def _serve() -> None:
    os.environ.update(_WITHOUT_BLOCKS)
    gc.disable()  # imports leave no garbage, and looking for it takes a fifth of their time
    from prefect.settings import get_current_settings

    if _UNLESS_ONE_IS_SET in sys.argv and get_current_settings().api.url:
        return
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True)
    gc.freeze()
    gc.enable()
    serve_app(app, socket.create_server(("127.0.0.1", 0)))


if __name__ == "__main__":
    _serve()
