import pytest

from adversem_core.hashing import source_key


@pytest.mark.parametrize("name", ["adversem_core.renamed", "adversem_core.renamed.inner"])
def test_a_cache_key_cannot_name_code_that_is_not_there(name):
    with pytest.raises(ModuleNotFoundError, match="renamed"):
        source_key(name)
