import json
from itertools import pairwise

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import read_texts
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.propositions import Span, format_brackets, split_triple
from adversem_core.srl.rules import SentenceLabeller, find_propositions
from adversem_core.srl.tags import find_word_offsets, list_tags, tag_words
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.run import ROLES

TAG_SETS = ("all", "tags1", "dream", "triples")


@pytest.mark.parametrize(
    "labelled",
    [
        "[ARG0: The club] [V: sold] [ARG1: the ground] [ARGM-TMP: in 1990].",
        "[ARG1: The ground] was [V: sold] [ARG0: by the club].",
        "[ARG0: The club] [ARGM-MOD: will] [ARGM-NEG: not] [V: sell] [ARG1: the ground].",
        "[ARG0: She] [V: gave] [ARG2: the boy] [ARG1: a book].",
        "[ARG1: Oslo] [V: is] [ARG2: a city].",
        "[ARG1: The poet] [V: died] [ARGM-LOC: in Lisbon].",
        "They met [ARG0: the woman] [R-ARG0: who] [V: built] [ARG1: the bridge].",
        "[ARG0: She] wanted to [V: build] [ARG1: a bridge].",
        "[ARG0: She] wrote the play and [V: directed] [ARG1: the film].",
        "[ARG0: He] [V: left] [ARGM-CAU: because it rained].",
        "It rained.\n  [ARGM-TMP: Then] [ARG0: he] [V: sold] [ARG1: the farm].",
    ],
)
def test_roles(annotate, labelled):
    text = "".join(part.rpartition(": ")[2] for part in labelled.replace("]", "[").split("["))
    assert labelled in [format_brackets(text, each) for each in annotate(text).roles]


@pytest.mark.parametrize(
    ("text", "triples"),
    [
        ("The poet died in Lisbon.", [["The poet", "died in", "Lisbon"]]),
        ("The club did not sell the ground.", [["The club", "did not sell", "the ground"]]),
        (
            "Ada Byron, an English poet, wrote a play.",
            [["Ada Byron", "wrote", "a play"], ["Ada Byron", "is", "an English poet"]],
        ),
        (
            "The film, which was made in Peru, won a prize.",
            [["The film", "was made in", "Peru"], ["The film", "won", "a prize"]],
        ),
        ("She hoped to win a prize.", [["She", "hoped", "to win a prize"]]),
    ],
)
def test_triples(annotate, text, triples):
    assert [split_triple(text, each) for each in annotate(text).triples] == triples


def test_auxiliaries_and_the_verbs_of_a_title_are_no_predicates(parse):
    parsed = parse("Never Let Me Go has been filmed.", "Never Let Me Go: It is a novel.")
    (proposition,) = find_propositions(parsed.sentence)
    assert (
        format_brackets(parsed.text, proposition) == "[ARG1: Never Let Me Go] has been [V: filmed]."
    )


@pytest.mark.parametrize("text", ["", "  ", "A red balloon.", "?!", "東京"])
def test_a_text_with_no_predicate_has_no_propositions(annotate, text):
    found = annotate(text)
    assert (found.roles, found.triples, found.skipped) == ((), (), 0)


def test_an_endless_sentence_is_counted_and_its_neighbours_are_labelled(annotate):
    text = f"He sold the farm. She bought {'a cow and ' * 100}a hen. It rained."
    found = annotate(text)
    verbs = [text[s.start : s.end] for each in found.roles for s in each if s.role == "V"]
    assert (verbs, found.skipped) == (["sold", "rained"], 1)


PIECES = (
    "Ada sold was by the farm who , and not to win in 1990 . ( ) \" 's \n \u200b naïve that said"
)


@given(st.lists(st.sampled_from(PIECES.split(" ")), max_size=20).map(" ".join))
def test_spans_never_overlap_and_every_word_gets_a_known_tag(annotate, text):
    found, words = annotate(text), find_word_offsets(text)
    for proposition in (*found.roles, *found.triples):
        assert all(0 <= span.start < span.end <= len(text) for span in proposition)
        assert all(first.end <= second.start for first, second in pairwise(proposition))
        for tag_set in TAG_SETS:
            tags = tag_words(words, proposition, tag_set)
            assert len(tags) == len(words) and set(tags) <= set(list_tags(tag_set))


@pytest.mark.parametrize(
    ("role", "tags"),
    [
        ("V", "B-V V verb verb"),
        ("ARG4", "B-ARG4 ARG4 argument argument"),
        ("R-ARG0", "B-ARG0 ARG0 argument argument"),
        ("ARGM-TMP", "B-ARGM-TMP TMP temporal argument"),
        ("ARGM-LOC", "B-ARGM-LOC LOC location argument"),
        ("ARGM-CAU", "B-ARGM-CAU ARGM argument argument"),
        ("ARGM-NEW", "B-ARGM ARGM argument argument"),
    ],
)
def test_the_tag_sets(role, tags):
    assert [tag_words([(0, 1)], (Span(role, 0, 1),), name)[0] for name in TAG_SETS] == tags.split()


@pytest.mark.parametrize(
    ("text", "tags"),
    [
        ("It isn't red", "B-ARG1 B-V B-ARGM-NEG I-ARGM-NEG B-ARG2"),
        ("Ada can't swim", "B-ARG0 B-ARGM-MOD B-ARGM-NEG I-ARGM-NEG B-V"),
    ],
)
def test_a_contraction_keeps_both_of_its_roles(annotate, text, tags):
    (proposition,) = annotate(text).roles
    assert tag_words(find_word_offsets(text), proposition, "all") == tags.split()


def test_the_stage_labels_only_new_texts(tmp_path, write_rows, sample_rows, monkeypatch):
    run, asked, label = RunFolder.create(tmp_path / "run"), [], SentenceLabeller.__call__
    monkeypatch.setattr(
        SentenceLabeller, "__call__", lambda self, texts: asked.append(texts) or label(self, texts)
    )
    stages.ingest(run, Settings(), write_rows(sample_rows[:6]))
    counts = stages.label_roles(run, Settings())
    table = pandas.read_parquet(f"{run.location}/roles")
    assert {row["claim"] for row in sample_rows[:6]} < set(table["text"])
    assert counts["propositions"] == table["roles"].map(len).sum() >= 12
    assert stages.label_roles(run, Settings()) == counts and len(asked) == 1

    stages.ingest(run, Settings(), write_rows([{**sample_rows[0], "claim": "Owls hunt mice."}]))
    assert not run.store.exists(ROLES.file)
    assert main(["roles", run.location]) == 0
    assert asked[1:] == [["Owls hunt mice."]] and run.store.exists(ROLES.file)


def test_a_tag_set_is_named_in_any_case():
    assert Settings(train={"tags": "DREAM"}).train.tags == "dream"


def test_the_command(tmp_path, capsys):
    (path := tmp_path / "texts.txt").write_text("The poet died in Lisbon.\n\nA red balloon.\n")
    assert main(["roles", str(path), "--tags", "DREAM"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        "The poet died in Lisbon.",
        "  role    [ARG1: The poet] [V: died] [ARGM-LOC: in Lisbon].",
        "  triple  (The poet; died in; Lisbon)",
        "  tags    The/argument poet/argument died/verb in/location Lisbon/location ./O",
        "",
        "A red balloon.",
        "  no predicate",
        "",
    ]
    assert main(["roles", str(path), "--jsonl"]) == 0
    first, second = map(json.loads, capsys.readouterr().out.splitlines())
    assert first["roles"][0][1] == {"role": "V", "start": 9, "end": 13, "text": "died"}
    assert second["roles"] == []
    assert main(["roles", str(tmp_path / "missing.txt")]) == 2


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.jsonl", '{"claim": "Ada sang.", "evidence": "Bo fell."}\n{"claim": null}\n', None),
        ("a.csv", "id,claim,label\r\n1,Ada sang.,SUPPORTS\r\n", None),
        ("a.csv", "sentence\nAda sang.\n", None),
        ("a.tsv", "said\tclaim\nAda  sang.\tBo fell.\n", "said"),
        ("a.txt", "\r\nAda sang.\r\n", None),
    ],
)
def test_a_table_gives_its_claims_and_not_its_lines(tmp_path, name, content, column):
    (path := tmp_path / name).write_bytes(content.encode("utf-16"))
    assert read_texts(path, column) == ["Ada sang."]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"said": "Ada sang."}\n', "--claim-column"),
        ('{"claim": "Ada sang."}\n{"claim": ["Bo fell."]}\n', "row 2: the claim is not text"),
        ('{"claim": "Ada sang."}\n{"claim": "Bo\n', "row 2: not one JSON object"),
    ],
)
def test_a_table_whose_claims_cannot_be_read_is_refused(tmp_path, capsys, content, message):
    (path := tmp_path / "a.jsonl").write_text(content)
    assert main(["roles", str(path)]) == 2
    assert message in capsys.readouterr().err


def test_a_token_classifier_replaces_the_rules(tmp_path, tiny_bert):
    """The model learns a labelling that no rule gives, and that depends on the predicate."""
    import torch
    from transformers import AutoTokenizer, BertForTokenClassification

    names = ["O", "B-ARG3", "I-ARG3", "B-V"]
    tokenizer = AutoTokenizer.from_pretrained(tiny_bert)
    model = BertForTokenClassification.from_pretrained(tiny_bert, id2label=dict(enumerate(names)))
    words = ["Zyxwa", "sang", "and", "Tom", "danced", "."]
    wanted = {"sang": [1, 3, 0, 1, 0, 0], "danced": [0, 0, 1, 2, 3, 0]}
    inputs = tokenizer(
        [words] * 2, [[verb] for verb in wanted], is_split_into_words=True, padding=True
    )
    labels = [
        [tags[word] if text == 0 else -100 for text, word in zip(*places, strict=True)]
        for row, tags in enumerate(wanted.values())
        if (places := (inputs.sequence_ids(row), inputs.word_ids(row)))
    ]
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(100):
        model(**inputs.convert_to_tensors("pt"), labels=torch.tensor(labels)).loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    text, long = "Zyxwa sang and Tom danced.", f"Tom sang {'zyxwazyxwa ' * 80}."
    found = Annotator("en_core_web_sm", str(tmp_path))([text, long])
    assert [format_brackets(text, each) for each in found[text].roles] == [
        "[ARG3: Zyxwa] [V: sang] and [ARG3: Tom] danced.",
        "Zyxwa sang [ARG3: and Tom] [V: danced].",
    ]
    assert found[long].skipped == 1


def test_a_model_that_labels_no_roles_is_refused(tiny_model):
    with pytest.raises(AdversemError, match=r"does not label roles.*B-ARG0"):
        Annotator("en_core_web_sm", str(tiny_model))(["Tom sang."])
