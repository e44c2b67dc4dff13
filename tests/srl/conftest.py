import string

import pytest
from tiny_models import save_bert, spelling

from adversem_core.srl.annotator import Annotator


@pytest.fixture(scope="session")
def annotator():
    return Annotator("en_core_web_sm", None)


@pytest.fixture(scope="session")
def annotate(annotator):
    return lambda text: annotator([text])[text]


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    """An untrained bare encoder that knows a few words, and spells out the rest."""
    words = "the a and is was in of Tom Ada sang danced saw met one two three four five six"
    pieces = [*string.punctuation, *words.split(), *spelling(string.ascii_letters + string.digits)]
    return save_bert(tmp_path_factory.mktemp("tiny_bert"), pieces, classes=(), is_cased=True)
