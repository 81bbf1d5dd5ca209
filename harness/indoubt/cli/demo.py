"""`indoubt demo`: finds a double refund, then passes the fix. It needs no network and no account."""

import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import click

from indoubt.core.errors import HarnessError, UsageError

_BUGGY = """\
import stripe

stripe.api_key = "sk_test_demo"


def refund_order(payment_id, cents):
    return stripe.Refund.create(payment_intent=payment_id, amount=cents)
"""
_FIXED = _BUGGY.replace("amount=cents)", 'amount=cents, idempotency_key=f"refund:{payment_id}")')
_TEST = """\
import pytest
import stripe

from shop import refund_order


@pytest.mark.explore
def test_refund_happens_once(world):
    payment = stripe.PaymentIntent.create(
        amount=5000, currency="usd", payment_method="pm_card_visa", confirm=True, return_url="https://shop.example/paid"
    )
    world.expect("stripe.refund.created", payment_intent=payment.id, amount=1500)
    world.run(refund_order, payment.id, 1500)
"""


@click.command()
def command() -> None:
    """Find a double refund in a small program, then pass its fix. Offline."""
    if find_spec("stripe") is None:
        raise UsageError("the demo uses the official Stripe SDK: pip install 'pytest-indoubt[stripe]'")
    with tempfile.TemporaryDirectory(prefix="indoubt-demo-") as name:
        folder = Path(name)
        (folder / "pytest.ini").write_text("[pytest]\n")
        (folder / "test_shop.py").write_text(_TEST)
        _show("The test, test_shop.py:", _TEST[_TEST.index("@") :])
        _try(folder, "1. The code, shop.py, which imports nothing of ours:", _BUGGY, expected_exit=1)
        _try(folder, "2. The fix, a key made from business facts:", _FIXED, expected_exit=0)
    click.secho("\nThe search found the double refund, and the fix passed.", bold=True)


def _show(title: str, code: str) -> None:
    click.secho(f"\n{title}\n", bold=True)
    click.echo("".join(f"    {line}" for line in code.splitlines(keepends=True)))


def _try(folder: Path, title: str, code: str, *, expected_exit: int) -> None:
    _show(title, code[code.index("def ") :])
    (folder / "shop.py").write_text(code)
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    environment = {**inherited, "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    arguments = [sys.executable, "-m", "pytest", "-p", "indoubt.plugin", "-q", "-rN", "--assert=plain"]
    if (status := subprocess.run(arguments, cwd=folder, env=environment, check=False).returncode) != expected_exit:
        raise HarnessError(f"pytest exited with {status} where the demo expects {expected_exit}")
