"""`adversem harden` adds few-shot examples to a judge's prompt."""

from pathlib import Path
from typing import TYPE_CHECKING

from adversem_cli.dry_run import show_calls
from adversem_cli.options import BatchLlmOptions, CommonOptions, Repeated, split_names
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.hardening import Hardening
    from adversem_core.hardening.outcome import HeldOutResult


def harden(
    run: str,
    /,
    *,
    judge: str,
    out: Path | None = None,
    examples: str | None = None,
    draws: int | None = None,
    dev_per_attack: int | None = None,
    per_attack: int | None = None,
    reply: Repeated = None,
    llm: BatchLlmOptions = BatchLlmOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Add a judge's own failures to its prompt, as examples.

    They are found on the train split, chosen on dev, and measured on test. Expect little of it with a
    capable model: on real answers with people's labels, examples gained nothing.

    Args:
        run: A run folder whose variants are generated.
        judge: A judge file, or the spec of a chat model: llm:MODEL or hf:MODEL.
        out: The new judge file. The default is NAME-hardened.yaml beside yours, or hardened.yaml.
        examples: The numbers of examples to try, separated by commas. The default is 2,4,8.
        draws: Different sets to try of each size. The default is 2.
        dev_per_attack: Variants of each attack to judge on train, and on dev. The default is 25.
        per_attack: Variants of each attack to judge on test. The default is the run's, or all.
        reply: LABEL=TEXT, the reply that an example with this label shows. Repeat it for each.
    """
    from adversem_core import hardening
    from adversem_core.hardening.search import get_hardened_path
    from adversem_core.store.run import RunFolder

    if unlabelled := [each for each in reply or () if "=" not in each]:
        raise AdversemError(f"--reply {unlabelled[0]!r} has no label. Write it like SUPPORTS=Yes.")
    folder = RunFolder.open(run)
    flags = {
        "sizes": split_names(examples),
        "draws": draws,
        "per_attack": dev_per_attack,
        "replies": dict(each.split("=", 1) for each in reply) if reply else None,
    }
    settings = common.load_settings(
        folder, harden=flags, evaluate={"per_attack": per_attack}, llm=llm.overrides
    )
    if llm.dry_run:
        expected = hardening.forecast_hardening(folder, settings, judge, out)
        show_calls(expected, "the largest set of examples wins where dev has not yet told")
        return
    outcome = hardening.harden(folder, settings, judge, out)
    show_hardening(outcome)
    if outcome.chosen:
        show(f"\nHardened judge: {get_hardened_path(judge, out)}")


def show_hardening(outcome: "Hardening") -> None:
    """Print how each set of examples did on dev, and how the chosen one did on test."""
    _show_candidates(outcome)
    if outcome.test:
        _show_test(outcome.test, outcome.earlier_tests)


def _show_candidates(outcome: "Hardening") -> None:
    show(
        f"{outcome.judge} is wrong on {outcome.failures:,} of {outcome.asked:,} sentences of "
        "the train split."
    )
    if len(outcome.candidates) == 1:
        why = (
            "No failure has a short enough partner with the same wording and the other label"
            if outcome.failures
            else "There is no failure to show it"
        )
        show(f"{why}, so nothing was written. Try a larger --dev-per-attack, or more attacks.")
        return
    rows = [
        [
            *(
                len(each.examples),
                _format_share(each.accuracy),
                _format_share(each.balanced_accuracy),
            ),
            each.unanswered,
            "chosen" if place == outcome.chosen else "helps" if each.helps else "",
        ]
        for place, each in enumerate(outcome.candidates)
    ]
    show(f"\nPer cent right on {outcome.dev_sentences:,} sentences of the dev split\n")
    show_table(["examples", "accuracy", "balanced", "unanswered", ""], rows, left=0)
    if not outcome.chosen:
        show("\nNo set of examples helps on dev. Nothing was written, and test was not looked at.")


def _show_test(test: "HeldOutResult", earlier_tests: int) -> None:
    from adversem_core.llm.calls import format_dollars

    rows = [
        [
            *(row.attack, f"{row.n:,}", _format_share(row.before), _format_share(row.after)),
            f"{100 * row.change:+.1f}",
            f"{100 * row.low:+.1f} to {100 * row.high:+.1f}",
            f"{row.p:.3f}",
        ]
        for row in test.changes
    ]
    show("\nPer cent right on originals and sound variants of the test split\n")
    show_table(["attack", "n", "before", "after", "change", "95% interval", "p (Holm)"], rows)
    balanced, tokens, unanswered = test.balanced_accuracy, test.prompt_tokens, test.unanswered
    show(
        f"\nBalanced accuracy goes from {_format_share(balanced.before)} to {_format_share(balanced.after)}."
    )
    show(
        f"The examples add {'about ' * test.tokens_are_estimated}{tokens.after - tokens.before:,.0f} "
        f"tokens to each question, from {tokens.before:,.0f} to {tokens.after:,.0f}."
    )
    if cost := test.cost_per_thousand:
        show(
            f"1,000 questions now cost {format_dollars(cost.after)}, against {format_dollars(cost.before)}."
        )
    if unanswered.before or unanswered.after:
        show(
            f"Unanswered, and left out for both: {unanswered.before:,.0f} before and "
            f"{unanswered.after:,.0f} after. The same command asks those again."
        )
    if earlier_tests:
        show(
            f"Other sets of examples for this judge that were measured on this test split: "
            f"{earlier_tests}. Picking among them by these figures would overstate the gain."
        )


def _format_share(share: float) -> str:
    return f"{100 * share:.1f}"
