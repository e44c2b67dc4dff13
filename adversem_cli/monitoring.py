"""The end of a command that writes a report: its results, its notifications and the gate."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from adversem_cli.exits import GATE_FAILED, GateFailed
from adversem_cli.options import ConfigOptions, Flag, make_absolute
from adversem_cli.terminal import show, show_table
from adversem_core.errors import NotPosted

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.store.run import RunFolder


@Parameter(name="*", group="Monitoring")
@dataclass(frozen=True, kw_only=True)
class MonitoringOptions:
    """These flags set the gate for CI, and control notifications."""

    fail_under: str | None = None
    """Exit with 4 if a judge scores under this (0.8 or 80%), overall or on any attack. Implies --afresh."""
    since: str | None = None
    """The baseline run for notifications. The default is this run's last result. Implies --afresh."""
    no_post: Flag = False
    """Send nothing to ADVERSEM_SLACK_URL, ADVERSEM_WEBHOOK_URL or the webhooks in the settings."""

    @property
    def overrides(self) -> dict[str, Any]:
        return {"since": make_absolute(self.since), "enabled": False if self.no_post else None}

    def require_fresh_verdicts(self, settings: "Settings", given: ConfigOptions) -> "Settings":
        """Bypass the verdict cache for a gate or a comparison, unless replies are replayed."""
        from adversem_core.config.settings import with_section

        # A baseline that the run merely remembers is no reason to pay again.
        is_monitored = self.fail_under is not None or self.since or given.load_settings().post.since
        if is_monitored and settings.llm.delivery != "replay":
            return with_section(settings, "evaluate", afresh=True)
        return settings

    def check(self, settings: "Settings") -> None:
        """Raise if a webhook's address, the gate's threshold or the baseline run is invalid."""
        from adversem_core.evaluation.gate import parse_floor
        from adversem_core.notify.delivery import check_addresses
        from adversem_core.store.run import RunFolder

        check_addresses(settings.post)
        if self.fail_under is not None:
            parse_floor(self.fail_under)
        if self.since:
            RunFolder.open(self.since).require_finished("evaluate")

    @contextmanager
    def show_results_and_apply_gate(self, run: "RunFolder") -> Iterator[None]:
        """Wrap a flow: print its results and apply the gate, even if a notification failed."""
        from adversem_core.evaluation.gate import check_gate, parse_floor

        unposted = None
        try:
            yield
        except NotPosted as failure:
            unposted = failure
        found = [] if self.fail_under is None else check_gate(run, parse_floor(self.fail_under))
        try:
            _show_results(run)
            for check in found:
                if check.is_passed:
                    show(check.finding)
        finally:  # a closed pipe must not turn a failure into a pass
            if failed := [check.finding for check in found if not check.is_passed]:
                lines = [f"Error: {unposted}", *failed] if unposted else failed
                raise GateFailed(GATE_FAILED, "\n".join(lines))
            if unposted:
                raise unposted


def _show_results(run: "RunFolder") -> None:
    from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL, PART_NAMES
    from adversem_core.store.run import REPORT_PAGE

    report = run.report()
    order = [ORIGINAL, ALL_ATTACKS, *(row["attack"] for row in report["generation"])]
    has_sound = any(row["basis"] == "sound" for row in report["overall"])
    basis, kind = ("sound", "sound") if has_sound else ("all", "conventionally labelled")
    shown = [row for row in (*report["results"], *report["overall"]) if row["basis"] == basis]
    rows = [
        [attack, cells[0]["n"], *map(_format_accuracy, cells)]
        for attack in order
        if (cells := [row for row in shown if row["attack"] == attack])
    ]
    if rows:
        of = "" if report["part"] == "gold" else f" of {PART_NAMES[report['part']]}"
        show(f"\nPer cent right, on originals and {kind} variants{of} (split: {report['split']})\n")
        show_table(["attack", "n", *report["judges"]], rows)
    show()
    for finding in report["findings"]:
        show(finding)
    show(f"\nReport: {run.store.address(REPORT_PAGE)}")


def _format_accuracy(result: dict[str, Any]) -> str:
    share = f"{100 * result['answered']['share']:.0f}" if result["answered"] else "none"
    return f"{share} ({result['unanswered']:,} unanswered)" if result["unanswered"] else share
