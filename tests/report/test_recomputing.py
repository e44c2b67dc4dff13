"""Every figure of report.json, worked out again from the Parquet tables with other tools."""

import json
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from made_up_run import made_up_claims
from scipy.stats import binomtest
from sklearn.calibration import calibration_curve
from sklearn.metrics import (
    accuracy_score,
    balanced_accuracy_score,
    brier_score_loss,
    confusion_matrix,
)

from adversem_core.analysis.rates import compute_clustered_interval
from adversem_core.analysis.significance import compute_paired_difference

pytestmark = pytest.mark.filterwarnings("ignore:y_pred contains classes")

S, NS = "SUPPORTS", "NOT_SUPPORTED"
GROUPS = {
    "label kept": ["topic_addition", "hedge_keep", "focus_shift"],
    "label flipped": ["negation_addition", "hedge_flip"],
    "on the sentence": ["number_flip"],
}
PAPERS = [attack for attacks in GROUPS.values() for attack in attacks]
#: test_evidence_attacks.py checks these, on real attacks, and test_published.py the first.
CHECKED_APART = ("baselines", "capabilities", "not_bias", "profile_slices", "profile")
POOLED = ("original", "all attacks")


def table(run, name):
    return pd.read_parquet(run.store.address(name))


def answers_of(run):
    """A row for each prediction, with its label and what its judge said of the claim."""
    claims = table(run, "claims").set_index("claim_id")
    variants = table(run, "variants").set_index("variant_id")
    rows = table(run, "predictions").fillna({"variant_id": "", "prediction": "none"})
    claim = claims.loc[rows.claim_id].reset_index()
    variant = variants.reindex(rows.variant_id).reset_index()
    is_original = rows.variant_id == ""
    rows = rows.assign(
        family=claim.family_id,
        team=claim.extras.map(lambda extras: json.loads(extras)["team"] or "(empty)"),
        part=np.select(
            [claim.made_from.notna(), claim.label.isna(), claim.evidence_origin == "gold"],
            ["made", "unlabelled", "gold"],
            "selected",
        ),
        attack=variant.attack.fillna("original"),
        relation=variant.relation,
        label=claim.label.where(is_original, variant.label),
        sound=is_original | variant.basis.isin(["logical", "grounded"]),
    )
    if (rows.prediction == NS).any():
        rows.loc[rows.label.notna() & (rows.label != S), "label"] = NS
    fits_merged_label = (rows.label == NS) & ~rows.prediction.isin([S, "none"])
    rows["scored_as"] = rows.prediction.mask(fits_merged_label, NS)
    rows["right"] = rows.scored_as == rows.label
    on_claim = rows[is_original][["judge", "claim_id", "prediction", "right"]]
    rows = rows.merge(on_claim, on=["judge", "claim_id"], suffixes=("", "_on_claim"))
    # Thousands of small selections follow, and are quicker from one block of objects.
    return rows.astype(dict.fromkeys(rows.select_dtypes(["string", "object"]), object)).copy()


def rate(rows, is_counted):
    if rows.empty:
        return None
    counted = is_counted.loc[rows.index]
    low, high = compute_clustered_interval(zip(rows.family, counted, strict=True))
    return {
        "count": counted.sum(),
        "n": len(rows),
        "share": counted.mean(),
        "low": low,
        "high": high,
    }


def answered(rows):
    return rows[rows.prediction != "none"]


def attacks_in(rows):
    return rows[~rows.attack.isin(["original", "round_trip"])]


def by_attack(rows):
    return {**dict(list(rows.groupby("attack"))), "all attacks": attacks_in(rows)}


def cells_in(rows):
    scored = rows[rows.label.notna()]
    return {
        (judge, attack, basis): cell
        for basis, chosen in (("sound", scored[scored.sound]), ("all", scored))
        for judge, own in chosen.groupby("judge")
        for attack, cell in by_attack(own).items()
    }


def result(cell):
    found = rate(cell, cell.right)
    return {
        "n": len(cell),
        "correct": accuracy_score(cell.label, cell.scored_as, normalize=False),
        "unanswered": (cell.prediction == "none").sum(),
        "accuracy": accuracy_score(cell.label, cell.scored_as),
        "low": found["low"],
        "high": found["high"],
        "answered": rate(answered(cell), cell.right),
    }


def measures(asked, originals, round_trips):
    cell, originals, round_trips = map(answered, (asked, originals, round_trips))
    paired = cell[cell.prediction_on_claim != "none"]
    variants = paired[paired.attack != "original"]
    claims = (
        variants.groupby(["family", "claim_id"])[["right", "right_on_claim"]].all().reset_index()
    )
    before, after = originals.right.mean(), cell.right.mean()
    edited = attacks_in(paired[paired.attack != "number_flip"])
    edited = edited.merge(
        round_trips[["claim_id", "right"]], on="claim_id", suffixes=("", "_reworded")
    )
    has_classes = cell.label.nunique() > 1
    return {
        "balanced_accuracy": balanced_accuracy_score(cell.label, cell.scored_as)
        if has_classes
        else None,
        "false_support": rate(cell[cell.label != S], cell.prediction == S),
        "false_refusal": rate(cell[cell.label == S], ~cell.prediction.isin([S, "none"])),
        "unanswered": rate(asked, asked.prediction == "none"),
        "attack_success": rate(variants[variants.right_on_claim], ~cell.right),
        "never_fooled": rate(claims, claims.right & claims.right_on_claim),
        "fall": None
        if variants.empty
        else {
            "absolute": before - after,
            "relative": 1 - after / before,
            "on_the_same_claims": paired.right_on_claim.mean() - paired.right.mean(),
        },
        "harm": None
        if edited.empty
        else {
            "n": len(edited),
            "rewording": edited.right_on_claim.mean() - edited.right_reworded.mean(),
            "edit": edited.right_reworded.mean() - edited.right.mean(),
        },
    }


def averages(cells):
    for (judge, attack, basis), pooled in cells.items():
        for group, attacks in {
            "all attacks": pooled.attack,
            "the paper's attacks": PAPERS,
            **GROUPS,
        }.items():
            rows = answered(pooled[pooled.attack.isin(attacks)])
            if attack == "all attacks" and not rows.empty:
                each = rows.groupby("attack").right
                yield (
                    (judge, group, basis),
                    {
                        "attacks": each.ngroups,
                        "small_attacks": (each.size() < 10).sum(),
                        "macro": each.mean().mean(),
                        "micro": rate(rows, rows.right),
                    },
                )


def contradictions(rows):
    has_both = (rows.prediction != "none") & (rows.prediction_on_claim != "none")
    claim, variant = rows.prediction_on_claim == S, rows.prediction == S
    clashes = {
        "equivalent": claim != variant,
        "contradictory": claim & variant,
        "contrary": claim & variant,
        "stronger": variant & ~claim,
        "weaker": claim & ~variant,
    }
    found = sum((rows.relation == relation) & clash for relation, clash in clashes.items()) > 0
    return rate(rows[has_both & rows.relation.isin(clashes)], found)


def confusion(key, cell):
    verdicts = cell.prediction.where(cell.prediction.isin([S, "none"]), NS)
    names = sorted({*cell.label, *verdicts})
    matrix = confusion_matrix(cell.label, verdicts, labels=names)
    for row, column in zip(*matrix.nonzero(), strict=True):
        verdict = None if names[column] == "none" else names[column]
        yield (*key, names[row], verdict), {"n": matrix[row, column]}


def calibration(cell):
    is_supported = cell.label == S
    supported, scores = calibration_curve(is_supported, cell.score, n_bins=10)
    sizes = [size for size in np.histogram(cell.score, 10, (0, 1))[0] if size]
    return {
        "n": len(cell),
        "brier": brier_score_loss(is_supported, cell.score),
        "expected_error": np.average(abs(scores - supported), weights=sizes),
        "bins": [
            {"n": n, "score": score, "supported": share}
            for n, score, share in zip(sizes, scores, supported, strict=True)
        ],
    }


def both_answered(one, other):
    shared = (one.prediction.values != "none") & (other.prediction.values != "none")
    return one[shared], other[shared]


def comparisons(cells, judges):
    for first, second in combinations(judges, 2):
        for basis in ("sound", "all"):
            tests = {}
            for attack in {key[1] for key in cells if key[2] == basis}:
                one, other = both_answered(*(cells[j, attack, basis] for j in (first, second)))
                paired = compute_paired_difference(
                    zip(one.family, one.right, other.right, strict=True)
                )
                tests[attack] = {
                    "n": len(one),
                    "families": one.family.nunique(),
                    "difference": other.right.mean() - one.right.mean(),
                    **{name: getattr(paired, name) for name in ("low", "high", "p")},
                }
            p = pd.Series({attack: test["p"] for attack, test in tests.items()}).sort_values()
            for attack, holm in (p * np.arange(len(p), 0, -1)).cummax().clip(upper=1).items():
                yield (
                    (first, second, attack, basis),
                    {"paired": tests[attack], "p_corrected": holm, "is_significant": holm < 0.05},
                )


def claim_only(rows, guesses):
    sentences = rows.drop_duplicates(["claim_id", "variant_id"]).drop(columns="prediction")
    for basis, guessed in sentences.merge(guesses.fillna({"variant_id": ""})).groupby("basis"):
        assert guessed.groupby("family").fold.nunique().max() == 1
        chance = (guessed.label == S).value_counts(normalize=True).max()
        for attack, cell in by_attack(guessed).items():
            right = rate(cell, (cell.prediction == S) == (cell.label == S))
            gives_away = right["low"] > (1 + chance) / 2
            yield (
                (attack, basis),
                {"accuracy": right, "chance": chance, "gives_label_away": gives_away},
            )


def team_slice(rows):
    scored = answered(rows[rows.label.notna()])
    attacks = attacks_in(scored)
    return {
        "claims": rows.claim_id.nunique(),
        "originals": rate(scored[scored.attack == "original"], rows.right),
        "sound_variants": rate(attacks[attacks.sound], rows.right),
        "all_variants": rate(attacks, rows.right),
        "contradictions": contradictions(attacks_in(rows)),
    }


def part_figures(rows, guesses, judges):
    """Each list of a part, by the values of the fields that name its rows."""
    cells = cells_in(rows)
    pooled = {key: cell for key, cell in cells.items() if key[1] in POOLED}
    return {
        "results": {key: result(cell) for key, cell in cells.items() if key[1] != "all attacks"},
        "overall": {key: result(cell) for key, cell in cells.items() if key[1] == "all attacks"},
        "averages": dict(averages(cells)),
        "measures": {
            (j, a, b): measures(cell, cells[j, "original", b], cells[j, "round_trip", b])
            for (j, a, b), cell in cells.items()
        },
        "contradictions": {
            (judge, attack): {
                "rate": found,
                "on_supported": contradictions(cell[cell.prediction_on_claim == S]),
            }
            for judge, own in rows.groupby("judge")
            for attack, cell in by_attack(own).items()
            if (found := contradictions(cell))
        },
        "confusion": dict(row for key, cell in pooled.items() for row in confusion(key, cell)),
        "calibration": {
            k: calibration(cell) for k, cell in pooled.items() if cell.score.notna().any()
        },
        "comparisons": dict(comparisons(cells, judges)),
        "claim_only": dict(claim_only(rows, guesses)),
        "slices": {("team", *key): team_slice(own) for key, own in rows.groupby(["team", "judge"])},
    }


def conduct(rows, cost):
    twice, seconds = rows[rows.asked_twice], rows.seconds.dropna()
    return {
        "asked": len(rows),
        "verdicts": rows.prediction[rows.prediction != "none"].value_counts().to_dict(),
        "always_says": None,
        "unanswered": rate(rows, rows.prediction == "none"),
        "unanswered_reasons": rows.reason.value_counts().to_dict(),
        "evidence_cut": rows.evidence_cut.sum(),
        "noise_floor": rate(twice, twice.prediction != twice.second_prediction),
        "latency": None
        if seconds.empty
        else {
            "n": len(seconds),
            "mean": seconds.mean(),
            "median": seconds.median(),
            "p95": seconds.quantile(0.95),
        },
        "cost_usd": cost,
    }


def funnel(variants):
    kept = variants[variants.status == "kept"]
    statuses = ("kept", "not_applicable", "rejected", "failed")
    return {
        "statuses": {status: (variants.status == status).sum() for status in statuses},
        "applicable": variants.status.isin(["kept", "rejected"]).mean(),
        "validated": len(kept) / len(variants),
        "sound": kept.basis.isin(["logical", "grounded"]).sum(),
        "unlabelled": kept.label.isna().sum(),
        "reasons": variants.reason.value_counts().to_dict(),
    }


def leaves(content, path=()):
    if not isinstance(content, dict | list):
        return {path: content}
    members = content.items() if isinstance(content, dict) else enumerate(content)
    return {
        at: leaf for key, member in members for at, leaf in leaves(member, (*path, key)).items()
    }


def assert_same(reported, expected):
    """*expected* gives each row's figures by the values of its first fields. None may be missing."""
    width = len(next(iter(expected), ()))
    rows = {tuple(row.values())[:width]: dict(list(row.items())[width:]) for row in reported}
    assert len(rows) == len(reported)
    assert leaves(rows) == pytest.approx(leaves(expected), abs=1e-9)


# test_audit.py checks these against a known truth.
AUDIT = (
    *("recommendation", "ranking", "overlap", "false_alarm_budget", "hallucination_rate"),
    *("agreement", "blind_spots", "suspects", "disputed"),
)


def test_every_figure_can_be_recomputed_from_the_tables(mixed_run):
    content, rows = json.loads(mixed_run.store.read("report.json")), answers_of(mixed_run)
    claims, set_aside = table(mixed_run, "claims"), table(mixed_run, "set_aside")
    judges, parts = content.pop("judges"), content.pop("parts")

    assert content.pop("part") == "gold"
    assert [content.pop("results"), content.pop("overall")] == [
        parts[0]["results"],
        parts[0]["overall"],
    ]
    assert [part["part"] for part in parts] == ["gold", "selected", "unlabelled", "made"]
    for part in parts:
        own = rows[rows.part == part.pop("part")]
        assert part.pop("claims") == own.claim_id.nunique()
        expected = part_figures(own, table(mixed_run, "claim_only"), judges)
        assert part.keys() - CHECKED_APART == expected.keys()
        for name, figures in expected.items():
            assert_same(part[name], figures)

    assert_same(
        content.pop("conduct"),
        {(name,): conduct(own, judges[name]["cost_usd"]) for name, own in rows.groupby("judge")},
    )
    variants = table(mixed_run, "variants").groupby("attack")
    assert_same(content.pop("generation"), {(attack,): funnel(own) for attack, own in variants})
    assert {
        name: value
        for name, value in content.items()
        if name not in ("findings", "notes", *CHECKED_APART, *AUDIT)
    } == {
        "format_version": 1,
        "dataset": "mills.csv",
        "rows": claims.made_from.isna().sum() + len(set_aside),
        "claims": len(claims),
        "split": "all",
        "claims_tested": rows.claim_id.nunique(),
        "claims_without_statement": 0,
        "dataset_warnings": [],
        "small_cell": 10,
        "set_aside": set_aside.reason.value_counts().to_dict(),
        "llm": [],
        "worst_case": [],
    }


def test_with_one_claim_a_family_the_intervals_and_tests_are_scipys(reported):
    run, content = reported(list(made_up_claims(80, kinds=["gold"]))[::2])
    cells = cells_in(answers_of(run))
    for row in content["results"]:
        expected = binomtest(row["correct"], row["n"]).proportion_ci(method="wilson")
        assert (row["low"], row["high"]) == pytest.approx(tuple(expected))
    tests = [row for row in content["parts"][0]["comparisons"] if row["attack"] != "all attacks"]
    assert any(row["is_significant"] for row in tests)
    for row in tests:
        both = (cells[row[j], row["attack"], row["basis"]] for j in ("first", "second"))
        first, second = (each.right.values for each in both_answered(*both))
        mcnemar = binomtest((first > second).sum(), max((first != second).sum(), 1))
        assert row["paired"]["p"] == pytest.approx(mcnemar.pvalue)
