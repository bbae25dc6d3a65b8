from functools import cache

import pytest

import clutrr_lib as cl


@pytest.fixture(scope="session")
def release(released):
    """Gives a release by its name, and loads each only once. It is recognised by its rows alone."""
    return cache(lambda name: cl.load(released / f"data_{name}.zip"))
