"""The full searches, with the plain marker. They take minutes, so pytest collects this file only if it is named."""

import pytest

from .bugs import BUGS, assert_reported, run_shop


def search(shop, test):
    done, searches = run_shop(shop, f"test_shop.py::{test}")
    print(done.stdout)
    return done, searches[f"test_shop.py::{test}"]


@pytest.mark.parametrize("name", BUGS)
def test_the_bug_is_found(shop, name):
    _, found = search(shop, f"{BUGS[name].test}[{name}]")
    assert_reported(BUGS[name], found)


@pytest.mark.parametrize("test", ["test_webhook", "test_buyer_returns"])
def test_the_fixed_shop_passes(shop, test):
    done, found = search(shop, f"{test}[fixed]")
    assert done.returncode == 0
    assert not found["blind_spots"]
