import string

import pytest

from adversem_core.roles.annotator import Annotator


@pytest.fixture(scope="session")
def annotator():
    return Annotator("en_core_web_sm", None)


@pytest.fixture(scope="session")
def annotate(annotator):
    return lambda text: annotator([text])[text]


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """An untrained bare encoder that knows a few words, and spells out the rest."""
    import torch
    from transformers import BertConfig, BertModel, BertTokenizer

    letters = [*string.ascii_letters, *string.digits]
    words = "the a and is was in of Tom Ada sang danced saw met one two three four five six"
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation, *words.split()]
    tokens = dict.fromkeys([*tokens, *letters, *(f"##{letter}" for letter in letters)])
    folder = tmp_path_factory.mktemp("tiny_bert")
    vocabulary = {token: index for index, token in enumerate(tokens)}
    BertTokenizer(vocabulary, do_lower_case=False, model_max_length=512).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_attention_heads": 2}
    torch.manual_seed(0)
    BertModel(BertConfig(vocab_size=len(tokens), num_hidden_layers=1, **sizes)).save_pretrained(
        folder
    )
    return folder
