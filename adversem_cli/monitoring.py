"""The end of a command that writes a report: its notifications and its gates."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from adversem_cli.compare import describe_drops
from adversem_cli.exits import GATE_FAILED, REGRESSION, GateFailed
from adversem_cli.options import NOT_NEGATIVE, ConfigOptions, Flag, make_absolute
from adversem_cli.results import show_results
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError, NotPosted

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.store.run import RunFolder


@Parameter(name="*", group="Monitoring")
@dataclass(frozen=True, kw_only=True)
class MonitoringOptions:
    """These flags set the recommendation's budget and the gates for CI, and control notifications."""

    false_alarms: str | None = None
    """Recommend thresholds that flag at most this share of good answers, such as 5%. 100% lifts it."""
    baseline: str | None = None
    """Exit with 5 if a judge fell since this run, and write gate.md for a pull request. Implies --since."""
    fail_under: str | None = None
    """Exit with 4 if a judge scores under this (0.8 or 80%), overall or on any attack. Implies --afresh."""
    since: str | None = None
    """The earlier run for notifications. The default is this run's last result. Implies --afresh."""
    show: Annotated[int, NOT_NEGATIVE] = 0
    """Print this many of the answers that the best judge flags, with the sentence marked."""
    no_post: Flag = False
    """Send nothing to ADVERSEM_SLACK_URL, ADVERSEM_WEBHOOK_URL or the webhooks in the settings."""

    @property
    def sections(self) -> dict[str, dict[str, Any]]:
        """The settings that the flags set, by section."""
        since = make_absolute(self.since or self.baseline)
        return {
            "report": {"false_alarms": self._read_budget()},
            "post": {"since": since, "enabled": False if self.no_post else None},
        }

    def _read_budget(self) -> float | None:
        if self.false_alarms is None:
            return None
        from adversem_core.evaluation.gate import parse_share

        budget = parse_share(self.false_alarms, "--false-alarms")
        if not budget or (budget == 1 and self.false_alarms.strip() in ("1", "1.0")):
            raise AdversemError("Give --false-alarms a share above 0, with its sign: 1% or 100%.")
        return float(budget)

    def require_fresh_verdicts(self, settings: "Settings", given: ConfigOptions) -> "Settings":
        """Bypass the verdict cache for a gate or a comparison, unless replies are replayed."""
        from adversem_core.config.settings import with_section

        # A baseline that the run merely remembers is no reason to pay again.
        is_compared = self.baseline or self.since or given.load_settings().post.since
        if (is_compared or self.fail_under is not None) and settings.llm.delivery != "replay":
            return with_section(settings, "evaluate", afresh=True)
        return settings

    def check(self, settings: "Settings", location: str) -> None:
        """Raise if a webhook's address, the gate's floor or an earlier run is invalid."""
        from adversem_core.evaluation.gate import parse_share
        from adversem_core.notify.delivery import check_addresses
        from adversem_core.store.run import RunFolder

        check_addresses(settings.post)
        if self.fail_under is not None:
            parse_share(self.fail_under)
        for earlier in filter(None, (self.since, self.baseline)):
            RunFolder.open(earlier).require_finished("evaluate")
        run = self.baseline and RunFolder.find(location)
        if run and run.location == RunFolder.open(self.baseline or "").location:
            raise AdversemError(
                "The baseline is the run itself, which would replace it. Copy it, and test the copy."
            )

    @contextmanager
    def show_results_and_apply_gate(self, run: "RunFolder") -> Iterator[None]:
        """Wrap a flow: print its results and apply the gates, even if a notification failed."""
        from adversem_core.evaluation.gate import check_gate, parse_share

        unposted = None
        try:
            yield
        except NotPosted as failure:
            unposted = failure
        found = [] if self.fail_under is None else check_gate(run, parse_share(self.fail_under))
        summary, drops, uncompared = "", "", None
        try:
            if self.baseline:
                summary, drops = _compare_with_baseline(run, self.baseline)
        except AdversemError as error:  # the results and the floor still hold
            uncompared = error
        try:
            show_results(run, self.show)
            for line in filter(None, (summary, *(e.finding for e in found if e.is_passed))):
                show(line)
        finally:  # a closed pipe must not turn a failure into a pass
            failed = [check.finding for check in found if not check.is_passed]
            if failed or drops:
                errors = (f"Error: {each}" for each in (unposted, uncompared) if each)
                lines = filter(None, (*errors, *failed, drops))
                raise GateFailed(GATE_FAILED if failed else REGRESSION, "\n".join(lines))
            if stopped := uncompared or unposted:
                raise stopped


def _compare_with_baseline(run: "RunFolder", baseline: str) -> tuple[str, str]:
    """Write the summary for a pull request. Return it, and what fell."""
    from adversem_core.evaluation.gate import compare_with_baseline
    from adversem_core.notify.pull_request import format_pull_request_summary
    from adversem_core.store.run import GATE_SUMMARY, RunFolder

    run.store.delete(GATE_SUMMARY)  # an earlier pass must not outlive an error
    found = compare_with_baseline(run, RunFolder.open(baseline))
    summary = format_pull_request_summary(found)
    run.store.write(GATE_SUMMARY, summary.encode())
    return f"\n{summary}", describe_drops(found)
