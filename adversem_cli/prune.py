"""`adversem prune` deletes a service's old runs."""

from datetime import timedelta
from typing import Annotated

from adversem_cli.options import NOT_NEGATIVE, Flag
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError


def prune(
    root: str | None = None,
    /,
    *,
    keep: Annotated[int, NOT_NEGATIVE],
    older_than: Annotated[float, NOT_NEGATIVE] = 0,
    dry_run: Flag = False,
) -> None:
    """Delete old dated runs, except the latest, the champion's, frozen sets and reviews.

    Args:
        root: Where the runs are kept, or one pairing's folder. The default is ADVERSEM_ROOT, or runs.
        keep: Keep this many of each pairing's newest complete runs.
        older_than: Keep runs that are not this many days old.
        dry_run: Only say what would be deleted.
    """
    from adversem_core.service import pruning
    from adversem_core.store.series import Series, get_default_root

    root = root or get_default_root()
    if not (found := Series.find_all(root)):
        raise AdversemError(
            f"There are no dated runs in {root}. Name the root of a service's runs."
        )
    action, deleted = "would be deleted" if dry_run else "deleted", 0
    for series in found:
        verdicts = pruning.prune(series, keep, timedelta(days=older_than), dry_run)
        deleted += sum(why is None for why in verdicts.values())
        rows = [(name, f"kept: {why}" if why else action) for name, why in verdicts.items()]
        show_table([series.name, ""], rows, left=2)
    show(f"Runs {'that ' * dry_run}{action}: {deleted:,}.")
