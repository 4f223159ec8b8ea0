"""Tests across Python versions. FARPICKLE_PYTHONS lists the interpreters, each with farpickle installed."""

import itertools

import pytest

from tests.support import NO_PYTHONS, listed_pythons


class Pythons(dict):
    """Interpreters by version. Asking for one that is missing skips the test."""

    def __missing__(self, version):
        pytest.skip(f"FARPICKLE_PYTHONS lists no Python {version}")


@pytest.fixture(scope="session")
def pythons():
    return Pythons(listed_pythons())


def ordered_pairs():
    pairs = [pytest.param(pair, id="-".join(pair)) for pair in itertools.permutations(listed_pythons(), 2)]
    return pairs or [pytest.param(None, id="none", marks=pytest.mark.skip(reason=NO_PYTHONS))]


@pytest.fixture(params=ordered_pairs())
def python_pair(request, pythons):
    """The interpreters of the sender and of the receiver."""
    sender, receiver = request.param
    return pythons[sender], pythons[receiver]
