"""The database behind the example of a race."""

from types import SimpleNamespace

import pytest
import stripe
from psycopg_pool import ConnectionPool

from databases.conftest import postgres  # noqa: F401 (a fixture)
from manual.blocks import example

stripe.api_key = "sk_test_example"


@pytest.fixture(params=["", "UNIQUE"], ids=["no constraint", "unique"])
def pool(request, postgres):  # noqa: F811
    server = {name.removeprefix("PG").lower(): value for name, value in postgres.items()}
    with ConnectionPool(kwargs=server, min_size=2, open=True) as pool:
        pool.wait()
        with pool.connection() as db:
            db.execute(f"DROP TABLE IF EXISTS refunds; CREATE TABLE refunds (order_id text {request.param})")
        yield pool


@pytest.fixture
def order(world):
    return SimpleNamespace(id="o-1", payment=world.stripe.add_payment(5000)["id"])


test_two_workers = example("docs/databases.md", "def test_two_workers").test(stripe=stripe)
