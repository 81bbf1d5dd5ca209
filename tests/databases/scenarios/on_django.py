import pytest
import stripe
from django.core.asgi import get_asgi_application
from django.core.wsgi import get_wsgi_application
from django.db import transaction
from shop.models import Mail

from indoubt.core.history import Local

WSGI, ASGI = get_wsgi_application(), get_asgi_application()
plain, transactional = pytest.mark.django_db, pytest.mark.django_db(transaction=True)
either = pytest.mark.parametrize(
    "kind", [pytest.param("plain", marks=plain), pytest.param("real", marks=transactional)]
)
overlap = pytest.mark.explore(max_faults=1, only=["webhook_overlap"])
one_fault = pytest.mark.explore(max_faults=1, exclude=["webhook_dropped", "webhook_forged"])


@either
@pytest.mark.explore(max_faults=1, only=["switch"])
@pytest.mark.fails_with("duplicate-effect", "sql.insert#1:switch")
def test_select_then_insert(world, kind):
    def job():
        if Mail.objects.count() == 1:
            Mail.objects.create()
            world.emit("mail.sent", to="a")

    Mail.objects.create(key="arranged")
    world.race(job, job)


@either
@pytest.mark.parametrize(
    ("crash", "left"),
    [
        ("insert#1:crash_before", 3),
        ("insert#1:crash_after", 4),
        ("commit#1:crash_before", 4),
        ("commit#1:crash_after", 6),
        ("insert#1:store_error", 3),
        ("insert#3:store_error", 4),
        ("commit#1:store_error", 4),
    ],
)
def test_a_crash_keeps_commits_alone(world, kind, crash, left):
    def job():
        Mail.objects.create()
        with transaction.atomic():
            Mail.objects.create()
            with transaction.atomic():
                Mail.objects.create()

    Mail.objects.create(key="arranged")
    world.inject(f"sql.{crash}")
    world.run(job)
    assert Mail.objects.count() == 1 + left


@either
def test_a_job_commits_and_rolls_back_as_in_production(world, kind):
    def job():
        with pytest.raises(KeyError), transaction.atomic():
            Mail.objects.create(key="undone")
            raise KeyError
        with transaction.atomic():
            Mail.objects.create(key="kept")
            transaction.on_commit(lambda: world.emit("mail.sent"))

    world.run(job)
    assert [each.key for each in Mail.objects.all()] == ["kept"]
    points = [each.point for each in world.history.of(Local) if each.point != "sql.begin"]
    assert points == ["sql.insert", "sql.insert", "sql.commit", "mail.sent"]


def deliver(world, app, path):
    world.webhooks(world.stripe, app, path=path)
    stripe.Customer.create(email="a@example.com", api_key="sk_test_1")
    world.settle()
    assert Mail.objects.count() == 1


@either
@overlap
@pytest.mark.fails_with("assert 2 == 1", "webhook_overlap")
def test_a_careless_handler(world, kind):
    deliver(world, WSGI, "/careless")


@either
@one_fault
@pytest.mark.parametrize("app", [WSGI, ASGI], ids=["wsgi", "asgi"])
def test_a_careful_handler(world, kind, app):
    deliver(world, app, "/careful")


@transactional
@one_fault
def test_an_atomic_handler(world):
    deliver(world, WSGI, "/atomic")


@plain
@overlap
@pytest.mark.fails_with("two jobs overlap", "transaction=True")
def test_overlapping_transactions_need_a_transactional_test(world):
    deliver(world, WSGI, "/atomic")
