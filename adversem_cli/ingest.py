"""`adversem ingest` reads a dataset into a run."""

from adversem_cli.options import CommonOptions, Flag, IngestOptions, make_absolute
from adversem_cli.stages import start_server_early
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
    with start_server_early() as server:
        from adversem_core.stages.preflight import check_new_run
        from adversem_core.store.run import RunFolder

        source, wiki = make_absolute(dataset), make_absolute(ingestion.wiki)
        # What the old dataset's columns and labels meant says nothing of the new one's.
        earlier = None if replace else RunFolder.find(out)
        settings = common.load_settings(
            earlier, replace=replace or None, ingest=ingestion.overrides
        )
        folder = check_new_run(out, settings, (), source, wiki)

        from adversem_prefect.flows import stages
        from adversem_prefect.flows.connection import connect_to_prefect

        with folder.store.lease(), connect_to_prefect(server):
            show(stages.ingest(folder.location, source, wiki, settings))
