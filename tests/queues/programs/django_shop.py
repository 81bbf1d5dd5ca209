"""A view that saves an order and publishes its task. The database is Django's default for tests: SQLite in memory."""

import django
import pytest
from celery import Celery
from django.conf import settings
from django.db import connection, models, transaction

NAME = "file:shop?mode=memory&cache=shared"
settings.configure(DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": NAME}})
django.setup()
app = Celery("shop", broker="amqp://broker.invalid")
app.conf.update(task_always_eager=True, task_acks_late=True, task_reject_on_worker_lost=True)


class Order(models.Model):
    state = models.TextField(default="new")

    class Meta:
        app_label = "shop"


with connection.schema_editor() as editor:
    editor.create_model(Order)


@pytest.fixture(autouse=True)
def no_orders():
    Order.objects.all().delete()


@app.task
def pack(number):
    order = Order.objects.get(pk=number)
    order.state = "packed"
    order.save()


@transaction.atomic
def publish_inside():
    pack.delay(Order.objects.get_or_create(pk=1)[0].pk)


@transaction.atomic
def publish_on_commit():
    Order.objects.get_or_create(pk=1)
    transaction.on_commit(lambda: pack.delay(1))


@pytest.mark.explore(only=["task_early"])
def test_publishing_inside_the_transaction(world):
    world.run(publish_inside)
    assert Order.objects.get().state == "packed"


@pytest.mark.explore(max_faults=1)
def test_publishing_on_commit(world):
    world.run(publish_on_commit)
    assert Order.objects.get().state == "packed"


@pytest.fixture
def wrapped():
    with transaction.atomic():
        yield
        transaction.set_rollback(True)


@pytest.mark.explore(only=["task_*"])
def test_in_a_wrapped_test(wrapped, world):
    world.run(publish_inside)
