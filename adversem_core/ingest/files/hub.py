"""hf:NAME and hf:NAME:CONFIG, through the datasets library."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from adversem_core.errors import AdversemError
from adversem_core.extras import require_extra


def saved_splits(spec: str, folder: Path) -> dict[str, Path]:
    """Each split as a Parquet file in *folder*, with class numbers turned into their names."""
    require_extra("datasets", spec)
    import datasets

    name, _, config = spec.removeprefix("hf:").partition(":")
    datasets.disable_progress_bars()
    try:
        loaded = datasets.load_dataset(name, config or None)
    except Exception as error:  # the library raises what its many back ends do
        raise AdversemError(
            f"Cannot load {spec}: {' '.join(str(error).split())[:400]} "
            "Check the name, write hf:NAME:CONFIG for a config, and set HF_TOKEN for a gated one."
        ) from None
    paths = {}
    for number, (split, rows) in enumerate(loaded.items()):
        table = rows.with_format("arrow")[:]
        for position, (column, feature) in enumerate(rows.features.items()):
            if isinstance(feature, datasets.ClassLabel):
                names = dict(enumerate(feature.names))  # -1 stands for a hidden label
                named = pa.array(map(names.get, table[column].to_pylist()), pa.string())
                table = table.set_column(position, column, named)
        paths[str(split)] = folder / f"split-{number}.parquet"
        pq.write_table(table, paths[str(split)])
    return paths
