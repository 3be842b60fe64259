import pytest

from tests.support.repo import numbered
from tests.support.sandbox import built_once


@pytest.fixture
@built_once
def carried(patchq, upstream):
    """A workspace whose project `lib` has the patches `first` and `second` on v1. Gives their last commit."""
    upstream.commit("Older", {"a.txt": "old\n"})
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered()}, tag="v1")
    patches = {"first": {"a.txt": numbered(n5="five")}, "second": {"b.txt": numbered(n9="nine")}}
    return patchq.carry(upstream, "v1", patches)
