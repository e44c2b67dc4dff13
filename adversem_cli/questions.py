"""`adversem questions` writes a run's questions to a file, for a judge that runs elsewhere."""

from pathlib import Path

from adversem_cli.options import CommonOptions, SamplingOptions
from adversem_cli.terminal import show


def export_questions(
    run: str,
    /,
    *,
    out: Path,
    sampling: SamplingOptions = SamplingOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Write the sentences that evaluate would send to a judge, to be answered elsewhere.

    Args:
        run: The run folder.
        out: A new .jsonl or .csv file. Fill in prediction or score, and give --judge file:OUT.
    """
    from adversem_core.evaluation.question_file import write_questions
    from adversem_core.store.run import RunFolder

    folder = RunFolder.open(run)
    count = write_questions(folder, common.load_settings(folder, evaluate=sampling.overrides), out)
    show(f"Wrote {count:,} questions to {out}. Fill in prediction or score, then run evaluate")
    show(f"with the same flags: adversem evaluate {run} --judge file:{out}")
