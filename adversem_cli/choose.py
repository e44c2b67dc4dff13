"""`adversem choose` saves a run's recommended judge with its threshold."""

import shlex

from adversem_cli.terminal import show


def choose(run: str, /, *, out: str = "judge.yaml", judge: str | None = None) -> None:
    """Write the judge that a run recommends, with its threshold, as a judge file for check and CI.

    Args:
        run: The run folder.
        out: The judge file to write.
        judge: Another judge of the ranking, by its name in the report.
    """
    from adversem_core.evaluation.judge_files import write_chosen_judge
    from adversem_core.store.run import RunFolder
    from adversem_core.text.files import expand_user

    chosen = write_chosen_judge(RunFolder.open(run), expand_user(out), judge)
    how = "its own verdicts" if chosen.threshold is None else f"a threshold of {chosen.threshold}"
    show(f"Wrote {out}: {chosen.title}, with {how}.")
    if chosen.judge_class.takes_any_question:
        show(f"To use it: adversem check FILE --judge {shlex.quote(out)}")
