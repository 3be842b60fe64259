import pytest

from tests.fuzz.fuzz_patch import IMPORT_SEEDS, SEEDS, check
from tests.patch.samples import mail, read_one

FINDS = [mail(author=b"n@example.org>"), mail(author=b"Ann<ann@example.org")]


@pytest.mark.parametrize("raw", [*SEEDS, *IMPORT_SEEDS, *FINDS], ids=lambda raw: str(len(raw)))
def test_inputs_are_read_and_keep_the_fuzzer_s_rules(raw):
    check(raw)


@pytest.mark.parametrize("raw", FINDS)
def test_a_broken_address_is_kept_as_the_name(raw):
    message = read_one(raw).message
    assert "@example.org" in message.author_name
    assert message.author_email == ""
