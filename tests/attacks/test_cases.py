import json
import re
from pathlib import Path

import pytest

from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.generator import load_generator

LINES = (Path(__file__).parents[1] / "data" / "attack_cases.jsonl").read_text().splitlines()


def matches(rule, variant):
    return (
        rule.get("attack", variant.attack) == variant.attack
        and re.search(rule.get("text", ""), variant.text, re.IGNORECASE)
        and ("label" not in rule or (variant.is_sound and variant.label == rule["label"]))
    )


@pytest.mark.parametrize("case", list(map(json.loads, LINES)), ids=lambda case: case["id"])
def test_trap_case(case, every_wording):
    """What is wanted must pass the entailment check; what is forbidden must not need it."""
    assert case["want"], "A case that wants no variant would pass if every attack declined."
    given = {"evidence": case["evidence"], "label": case["label"]}
    unchecked = every_wording(case["claim"], **given)
    assert [v.text for rule in case["never"] for v in unchecked if matches(rule, v)] == []
    for rule in case["want"]:
        checked = every_wording(
            case["claim"], rule["attack"], **given, using=load_generator(GenerateSettings(), 0)
        )
        assert any(matches(rule, variant) for variant in checked), rule
