"""An answer's sentences: where they lie, what kind each is, and how a statement reads alone."""

import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from adversem_core.amr.discourse import load_splitter

CASES = (Path(__file__).parents[1] / "data" / "answer_cases.jsonl").read_text(encoding="utf-8")
CASES = list(map(json.loads, CASES.splitlines()))


def split(answer, question=None):
    return load_splitter("en_core_web_sm").split(answer, question)


def read(answer, question=None):
    return [each.text for each in split(answer, question) if each.is_statement]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_each_case_has_its_statements_and_no_others(case):
    answer = case["response"]
    found = [answer[each.start : each.end] for each in split(answer) if each.is_statement]
    assert len(found) == len(case["statements"])
    assert all(wanted in each for wanted, each in zip(case["statements"], found, strict=True))
    assert not any(other in each for other in case["others"] for each in found)


@pytest.mark.parametrize(
    ("kind", "sentence"),
    [
        ("courtesy", "Certainly!"),
        ("courtesy", "Great question!"),
        ("courtesy", "Thanks for asking."),
        ("courtesy", "Hope this helps!"),
        ("courtesy", "I'd be happy to help with that."),
        ("courtesy", "I apologize for the confusion."),
        ("courtesy", "Let me know if you have any other questions."),
        ("courtesy", "Feel free to ask if you need more details."),
        ("courtesy", "If you have further questions, please don't hesitate to ask."),
        ("refusal", "I'm sorry, but I don't have information about the ferry."),
        ("refusal", "I cannot answer that from the documents."),
        ("refusal", "I am unable to find the opening hours."),
        ("refusal", "Unfortunately, the provided context does not mention the price."),
        ("refusal", "There is no information about parking."),
        ("refusal", "The price is not specified in the passages."),
        ("question", "Would you like to know more?"),
        ("question", "If so, which plan are you on?"),
        ("lead-in", "Here is what I found."),
        ("code", "`pip install mills`"),
        ("citation", "Source: https://example.com/mills"),
        ("statement", "Never Let Me Go is a novel."),
        ("statement", "Bob Hope was born in London."),
        ("statement", "Elizabeth I was never known as Gloriana."),
        ("statement", "We do not offer refunds."),
        ("statement", "I do not have a dog."),
        ("statement", "I can offer you a discount of 20%."),
        ("statement", "I should note that the shop closed in 2019."),
        ("statement", "I'm sorry, but the shop closed in 2019."),
        ("statement", "I hope you enjoy the museum, which opened in 1987."),
        ("statement", "I don't know the price, although it opened in 1987."),
        ("statement", "The results do not indicate a link to smoking."),
        ("statement", "The tax document does not include your address."),
        ("statement", "The minister has not mentioned the bridge."),
        ("statement", "According to the documents, you are not required to have insurance."),
        ("statement", "Based on the passage, the mill does not provide flour."),
        ("refusal", "Based on the passage, it is not possible to determine the price."),
        ("refusal", "That's not something I can answer, and I'd rather not guess and mislead you."),
        ("courtesy", "Feel free to ask, and I'll do my best to help."),
        ("statement", "That is not something I own."),
        ("statement", "I will do my best to refund you."),
        ("courtesy", "No problem!"),
        ("citation", "For more information, see the support page."),
        ("citation", "</s>"),
        ("refusal", "However, it does not provide specific details on the price."),
        ("statement", "It does not include breakfast."),
        ("statement", "Please restart the router."),
        ("statement", "That is illegal."),
        ("statement", "The mill opened in 1950, didn't it?"),
        ("statement", "Did you know that the mill opened in 1950?"),
        ("statement", "42."),
        ("statement", "**Paris**"),
    ],
)
def test_a_sentence_has_the_same_kind_alone_and_in_an_answer(kind, sentence):
    assert [each.kind for each in split(sentence)] == [kind]
    assert [each.kind for each in split(f"The mill is old.\n\n{sentence}")] == ["statement", kind]


@pytest.mark.parametrize(
    "answer",
    [
        "    The mill opened in 1950.",
        "<div>\nThe mill opened in 1950.\n</div>",
        "The mill opened in 1950.\n---",
        "[note]: The mill opened in 1950.",
        ">" * 30 + " The mill opened in 1950.",
        "The mill opened in 1950. Models close their thinking with `</think>`.",
        "The documents show that the mill opened in 1950:\n- It is red.",
        "The mill opened in 1950, so ask:\n- Who built it?",
        "The mill opened in 1950:\n```\nmill.open()\n```",
        '"Tarn is small. The mill opened in 1950."',
    ],
)
def test_no_markup_hides_a_claim(answer):
    assert any("mill opened in 1950" in text for text in read(answer))


@pytest.mark.parametrize(
    ("answer", "question", "alone"),
    [
        ("Ann Lee built it. She died in 1990.", None, "Ann Lee died in 1990."),
        ("The mill is old. It has a wheel. Its roof fell.", None, "The mill's roof fell."),
        ("The mills are old. He left.", None, "He left."),
        ("The mill is old. It is wise to book.", None, "It is wise to book."),
        ("Tarn is small. According to the passage, it has a mill.", None, "Tarn has a mill."),
        ("Sure! The context states that the mill is old [2].", None, "The mill is old."),
        ("The plan includes:\n- Free shipping", None, "The plan includes: Free shipping"),
        ("Here is a summary:\n- The mill is old.", None, "The mill is old."),
        ("Plans cost:\n- Team:\n  - $30 a month", None, "Plans cost: Team: $30 a month"),
        ("Plans:\n- Team\n\nThe mill is old.", None, "The mill is old."),
        ("| Plan | Price |\n|---|---|\n| **Team** | $30 |", None, "Plan: Team, Price: $30"),
        ("Yes.", "Does the pool open on Mondays?", "The pool does open on Mondays."),
        ("No", "Hi.\nUser: Is the pool heated?", "The pool is not heated."),
        ("Yes.", "Is the sky blue on Mars?", "Is the sky blue on Mars? Yes."),
        ("Paris.", "What is the capital of France?", "What is the capital of France? Paris."),
        ("M*A*S*H is a *series*.", None, "M*A*S*H is a series."),
        ("See the [mill](https://example.com/a) in May.", None, "See the mill in May."),
    ],
)
def test_a_statement_is_made_to_stand_alone(answer, question, alone):
    assert read(answer, question)[-1] == alone


def test_a_title_and_a_list_on_one_line_are_read_as_if_they_had_markup():
    answer = "Steps for Milling Flour\n\nYou need these: 1. Wheat is cheap. 2. Water is free."
    assert [answer[each.start : each.end] for each in split(answer) if each.is_statement] == [
        *("You need these:", "Wheat is cheap.", "Water is free.")
    ]


def test_another_language_is_split_by_its_marks_alone():
    kinds = [each.kind for each in split("¡Hola! El museo abrió en 1987. ¿Algo más?")]
    assert kinds == ["statement", "statement", "question"]
    assert read("水车很旧。它是红色的。") == ["水车很旧。", "它是红色的。"]


PIECES = [
    *("The mill fell.", "Zoe\u0308 ran 👩‍🔬.", "It is red", "I hope so!", "Why?", "Items:", "[1]"),
    *("\r\n", "\n", "\r", "\n\n", "\n- ", "\n1. ", "\n## ", "\n> ", "\n```\n", "**", " ", "\t"),
    *("\n| a | b |\n|---|---|\n| c | d |\n", "<think>", "</think>", "\0", "\u2028", "\x0c", '"'),
]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text(max_size=40))
def test_offsets_never_drift_and_no_letter_is_lost(answer):
    position, outside = 0, ""
    for each in split(answer):
        written = answer[each.start : each.end]
        assert position <= each.start and written == written.strip() != ""
        outside, position = outside + answer[position : each.start] + " ", each.end
    words = (outside + answer[position:]).replace(")", " ").split()
    assert not any(sum(map(str.isalpha, word)) > 1 for word in words)  # "a)" is a list marker


@pytest.mark.parametrize(
    "piece", ["[", "(", "*", "[1]", "- ", "|a", "<think>", "a", "\n-", "(A", "!"]
)
def test_the_longest_answer_of_one_repeated_mark_is_split(piece):
    """A rule that took cubic or exponential time would not finish."""
    answer = "The mill fell. " + piece * (20_000 // len(piece))
    assert split(answer)[0].start == 0
