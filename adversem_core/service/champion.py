"""Whether a newly trained judge becomes its pairing's champion."""

from dataclasses import dataclass
from fractions import Fraction

from adversem_core.analysis.trials import ALL_ATTACKS, trials_in
from adversem_core.evaluation.compare import answers_of, compare_answers
from adversem_core.evaluation.gate import checks
from adversem_core.store.run import Run
from adversem_core.store.series import Series


@dataclass(frozen=True, slots=True)
class Contest:
    judge: str
    is_won: bool
    finding: str


def contest(series: Series, run: Run, floor: Fraction, is_usual_test: bool) -> Contest:
    """The judge of the last mix stands, so that the test split never chooses among the mixes."""
    name, manifest = run.location.rpartition("/")[2], run.manifest()
    judge = manifest.settings["train"]["mixes"][-1]
    if (sitting := series.pointed_at("champion")) == name:
        return Contest(judge, True, f"{judge} is the champion already.")
    check = next((check for check in checks(run, floor) if check.judge == judge), None)
    if check is None:
        objection = "It is a baseline: put another last in train.mixes."
    elif not is_usual_test:
        objection = "The run's parameters changed the test."
    elif manifest.stages["evaluate"].details["split"] != "test":
        objection = "It was not tested on the test split alone."
    elif not check.is_passed:
        objection = check.finding
    elif sitting and (shortfall := _behind(run, f"champion:{series.name}", judge)):
        objection = shortfall
    else:
        series.crown(name, run.store.reading_folder(f"models/{judge}"))
        return Contest(judge, True, f"{judge} is the new champion. {check.finding}")
    return Contest(judge, False, f"{judge} does not become the champion. {objection}")


def _behind(run: Run, champion: str, judge: str) -> str | None:
    answers = answers_of(trials_in(run))
    (pair,) = compare_answers(answers, answers, [(champion, judge)]).judges
    if pair.falls:
        attacks = ", ".join(dict.fromkeys(change.attack for change in pair.falls))
        return f"It is significantly worse than the champion on: {attacks}."
    # Falls that are each too small to be significant would add up over the weeks.
    pooled = next((change for change in pair.changes if change.attack == ALL_ATTACKS), None)
    if pooled and pooled.after < pooled.before:
        return (
            f"It is right on {pooled.after:.1%} of the sound variants, "
            f"and the champion on {pooled.before:.1%}."
        )
    return None
