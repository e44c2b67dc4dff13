"""`adversem reproduce` runs the paper's experiments."""

from adversem_cli.experiment import ExperimentOptions
from adversem_cli.options import make_absolute


def reproduce(
    *, fever2: str = "fever2", averitec: str = "averitec", options: ExperimentOptions
) -> None:
    """Run the paper's experiments, and show each table beside the published one.

    It starts from the paper preset, which needs a --model, or else --backend embedded.

    Args:
        fever2: FEVER 2.0's file, a generated run, or the name that downloads it.
        averitec: AVeriTeC's file, a generated run, or the name that downloads it.
    """
    options.refuse_mixes()
    options = options.add_preset("paper")
    data = {"fever2": make_absolute(fever2), "averitec": make_absolute(averitec)}
    options.start("reproduce", list(data.values()), **data)
