"""Which edits may follow which, and that the label holds after every step."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.generation.outcomes import Request
from adversem_core.labels import Basis, Label
from adversem_core.search.chains import MAX_STEPS, Chain
from adversem_core.search.editor import ChainEditor
from adversem_core.search.policy import Policy
from adversem_core.text.changes import follow_span

ATTACKS = load_catalogue()
CONTEXT = (
    "Tarn Mill opened in 1950. Tarn Mill usually sold flour to bakeries. The mill increased its "
    "output after the flood. Peter Shaw repaired boats in Leeds. Refunds take 5 days."
)
ANSWER = "Tarn Mill opened in 1950. Refunds take 5 days."


@pytest.fixture(scope="module")
def follow(generator):
    """Return the chains that some attacks make of a claim, in turn."""

    def follow(names, text="Tarn Mill opened in 1950.", label=Label.SUPPORTS, is_test=True):
        editor = ChainEditor(Request("c", text, (CONTEXT,), label, is_test, {}), generator)
        chains = [Chain(text, (CONTEXT,), label, label and Basis.LOGICAL)]
        for name in names.split():
            chains = [new for each in chains[:3] for new in editor.extend(each, ATTACKS[name])]
        return chains

    return follow


@pytest.mark.parametrize(
    ("names", "label"),
    [
        ("negation_addition evidence_distractor", Label.REFUTES),
        ("hedge_keep evidence_shuffle evidence_distractor", Label.SUPPORTS),
        ("value_swap courtesy_addition", Label.NOT_SUPPORTED),
        ("fusion value_swap", Label.NOT_SUPPORTED),
    ],
)
def test_chains_that_are_made(follow, names, label):
    assert {each.label for each in follow(names)} == {label}


@pytest.mark.parametrize(
    "names",
    [
        "hedge_flip",  # its label is only conventional
        "hedge_keep negation_addition",
        "hedge_keep value_swap",
        "negation_addition negation_removal",
        "number_flip negation_addition",
        "value_swap statement_addition",
        "value_swap fusion",
        "evidence_distractor negation_addition",
        "evidence_removal evidence_value",
    ],
)
def test_chains_that_are_refused(follow, names):
    assert follow(names) == []


def test_with_no_label_a_chain_starts_from_an_edit_that_gives_one(follow):
    assert follow("negation_addition", ANSWER, None) == follow("padding", ANSWER, None) == []
    made = follow("value_swap courtesy_addition", ANSWER, None)
    assert {(each.label, each.basis) for each in made} == {(Label.NOT_SUPPORTED, Basis.GROUNDED)}
    for each in made:
        first = each.steps[0]
        assert each.text[slice(*each.span)] == first.text[slice(*first.span)] != ""


def test_a_refuted_claim_becomes_supported_only_in_the_evidences_own_words(follow):
    assert follow("negation_addition", "Peter Shaw was a spy.", Label.REFUTES) == []
    (made,) = follow("negation_removal", "Tarn Mill did not open in 1950.", Label.REFUTES)
    assert (made.text, made.label) == ("Tarn Mill opened in 1950.", Label.SUPPORTS)


def test_wordings_of_the_test_split_are_used_on_no_other(follow):
    held_out = ATTACKS["negation_addition"].test_only
    assert {each.wording for each in follow("negation_addition")} & held_out
    assert not {each.wording for each in follow("negation_addition", is_test=False)} & held_out


@given(st.data())
def test_any_chain_has_a_sound_label_and_at_most_one_error(generator, data):
    text = data.draw(st.sampled_from(["Tarn Mill opened in 1950.", ANSWER]))
    label = data.draw(st.sampled_from([Label.SUPPORTS, None]))
    editor = ChainEditor(Request("c", text, (CONTEXT,), label, True, {}), generator)
    chain = origin = Chain(text, (CONTEXT,), label, label and Basis.LOGICAL)
    for attack in data.draw(st.permutations(list(ATTACKS.values()))):
        if made := editor.extend(chain, attack):
            chain = data.draw(st.sampled_from(made))
    assert 1 <= len(chain.steps) <= MAX_STEPS
    assert all(step.label and step.basis.is_sound for step in chain.steps)
    assert sum(step.changes_label and not step.is_faithful for step in chain.steps) <= 1
    assert len({step.content for step in (origin, *chain.steps)}) == len(chain.steps) + 1
    assert editor.replay(origin, chain.steps).changed_words == chain.changed_words
    assert editor.lost["failed"] == 0


WORDS = st.lists(st.sampled_from(["one", "two", "red", "mill"]), max_size=4).map(" ".join)


@given(WORDS, WORDS, WORDS, WORDS)
def test_a_span_is_followed_through_edits_around_it(head, tail, new_head, new_tail):
    before, after = f"{head} ERROR {tail}", f"{new_head} ERROR {new_tail}"
    start = before.index("ERROR")
    assert after[slice(*follow_span((start, start + 5), before, after))] == "ERROR"


@pytest.mark.parametrize("lean", [None, -1.0], ids=["a verdict", "a score"])
def test_what_fools_the_judge_on_one_row_is_rated_higher_on_the_next(follow, lean):
    (first, *_), (second, *_) = (follow("hedge_keep", text) for text in ANSWER.split(". "))
    policy = Policy(0)

    def rate():
        return policy.start(second.parent, lean and 1.0).rate(second)

    before = rate()
    policy.start(first.parent, lean and 1.0).learn(first, lean, is_fooled=True)
    assert rate() > before
