"""`adversem ingest` reads a dataset into a run."""

from adversem_cli.options import CommonOptions, Flag, IngestOptions, make_absolute
from adversem_cli.stages import do_work
from adversem_cli.terminal import show


def ingest(
    dataset: str,
    /,
    *,
    out: str,
    replace: Flag = False,
    ingestion: IngestOptions = IngestOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Read a dataset into a run folder, and split it by family.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
        out: The run folder.
        replace: Let an unrelated dataset replace the one in the run folder, and its results.
    """
    from adversem_core.stages.preflight import check_new_run
    from adversem_core.store.run import CLAIMS, RunFolder

    source, wiki = make_absolute(dataset), make_absolute(ingestion.wiki)
    # What the old dataset's columns and labels meant says nothing of the new one's.
    earlier = None if replace else RunFolder.find(out)
    settings = common.load_settings(earlier, replace=replace or None, ingest=ingestion.overrides)
    folder = check_new_run(out, settings, (), source, wiki)
    with folder.store.lease():
        do_work("ingest", folder, settings, dataset=source, wiki=wiki)
    show(folder.store.address(CLAIMS.folder))
