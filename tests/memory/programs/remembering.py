"""Each test's name ends in what the search must find."""

import itertools
import json

import httpx
import pytest
import shop

crashes = pytest.mark.explore(only=["crash_*"], max_faults=1)
ESCALATED, ORDERS, AT_THE_VENDOR = [], {}, []


@pytest.fixture
def payment(world):
    payment = world.stripe.add_payment(5000)["id"]
    world.expect("stripe.refund.created", payment_intent=payment)
    return payment


def look_up(payment):
    return shop.client.v1.payment_intents.retrieve(payment)


@crashes
def test_handler_registered_by_a_late_import__clean(world, payment):
    world.run(shop.dispatch, "refund", payment)
    world.run(shop.dispatch, "refund", payment)


@pytest.mark.explore(only=["crash_after"], max_faults=1)
@pytest.mark.parametrize("place", shop.KEPT_IN)
def test_key_of_an_earlier_job__duplicate_effect(world, payment, place):
    """The first job draws the key and is never crashed, so only a reset can lose it."""
    key = shop.KEPT_IN[place]
    world.escalates_to(shop.desk.open_alerts)
    first = world.run(key)
    world.run(lambda: shop.refund(payment, first if world.faults == [] else key()))


@crashes
def test_lazy_engine_and_settings__clean(world, payment, tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE", f"sqlite:///{tmp_path}/db")
    world.run(shop.refund_once, payment)
    world.run(shop.refund_once, payment)


@crashes
def test_what_the_test_arranges_stays__clean(world, payment, monkeypatch):
    shop.settings().url = "arranged"
    key = shop.in_lru("o1", kind="arranged")
    world.run(lambda: shop.in_lru("other") and look_up(payment))
    monkeypatch.setattr(shop, "store", "between jobs")

    def job():
        assert (shop.settings().url, shop.store) == ("arranged", "between jobs")
        assert shop.in_lru("o1", kind="arranged") == key
        shop.refund(payment, key)

    world.run(job)


@pytest.fixture
def database(monkeypatch):
    monkeypatch.setattr(shop, "store", rows := {})
    return rows


@crashes
def test_fixture_as_database__clean(world, payment, database):
    world.run(lambda: shop.store.update(key=shop.in_lru("o1")))
    world.run(lambda: shop.refund(payment, shop.store["key"]))


@pytest.fixture(scope="module")
def configured():
    shop.HANDLERS["configured"] = look_up


@crashes
def test_wider_fixture_asked_for_by_name__clean(world, payment, request):
    request.getfixturevalue("configured")
    world.run(shop.HANDLERS["configured"], payment)
    world.run(shop.refund, payment, "o1")


@crashes
@pytest.mark.parametrize("load", [lambda: ESCALATED, lambda: list(shop.DEAD_LETTERS)], ids=["test", "application"])
def test_global_list_as_escalation_sink__clean(world, payment, load):
    world.escalates_to(load)

    def hand_over():
        ESCALATED.append({"payment": payment})
        shop.DEAD_LETTERS.append({"payment": payment})
        look_up(payment)

    def job():
        look_up(payment)
        assert len(load()) == 1 + (len(world.history.attempts) == 3 and world.history.attempts[0].how == "crashed")
        shop.refund(payment, "o1")

    world.run(hand_over)
    world.run(job)


@crashes
@pytest.mark.parametrize("rows", [lambda: ORDERS], ids=["test"])
def test_mirror_of_the_tests_dict__clean(world, payment, rows):
    world.mirror("stripe.refund", rows)
    world.run(lambda: rows().update({shop.refund(payment, "o1").id: {"amount": 500}}))
    world.run(look_up, payment)


@crashes
def test_records_in_the_applications_dict__diverged(world, payment):
    world.mirror("stripe.refund", lambda: shop.PENDING)
    world.run(lambda: shop.PENDING.update({shop.refund(payment, "o1").id: {"amount": 500}}))
    world.run(look_up, payment)


def vendor(environ, start_response):
    if environ["REQUEST_METHOD"] == "POST":
        AT_THE_VENDOR.append("parcel")
    start_response("200 OK", [("Content-Type", "application/json")])
    return [json.dumps({"id": "p1", "count": len(AT_THE_VENDOR)}).encode()]


@crashes
def test_mounted_apps_globals__clean(world):
    world.mount("parcels.example", vendor)

    def job():
        if not httpx.get("https://parcels.example/parcels").json()["count"]:
            httpx.post("https://parcels.example/parcels", json={})

    world.run(job)


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_restart_with_a_hook_that_clears_nothing__duplicate_effect(world, payment):
    world.on_restart(lambda: None)
    for _ in range(2):
        world.run(lambda: shop.refund(payment, shop.in_lru("o1")))


@pytest.mark.explore(only=["crash_after"], max_faults=1, crash="raise")
def test_raised_crash_keeps_memory__clean(world, payment):
    world.run(lambda: shop.refund(payment, shop.in_lru("o1")))


@crashes
def test_library_that_remembers__clean(world, payment, tmp_path):
    def job():
        if not hasattr(json, "shop_has_refunded"):
            shop.refund(payment, "o1")
            json.shop_has_refunded = True

    world.run(job)


@crashes
def test_library_that_remembers__duplicate_effect(world, payment):
    def job():
        if not hasattr(json, "shop_has_refunded_twice"):
            shop.refund(payment)
            json.shop_has_refunded_twice = True

    world.run(job)


@crashes
def test_library_that_remembers_between_jobs__clean(world, payment):
    def job():
        if not hasattr(json, "shop_has_seen"):
            json.shop_has_seen = shop.refund(payment, "o1").id

    world.run(job)
    world.run(job)


@pytest.mark.explore(only=["restart"], max_faults=1)
def test_singleton_in_a_container__duplicate_effect(world, payment):
    def job():
        if not (alerts := shop.container.desk().alerts):
            alerts.append(shop.refund(payment).id)

    world.run(job)
    world.run(job)


@crashes
@pytest.mark.parametrize("kind", shop.UNSEEDED)
def test_key_drawn_with_no_seed__duplicate_effect(world, payment, kind):
    world.run(lambda: shop.refund(payment, str(shop.UNSEEDED[kind]())))


@crashes
@pytest.mark.parametrize("kind", shop.SEEDED)
def test_key_drawn_with_a_seed__clean(world, payment, kind):
    world.run(lambda: shop.refund(payment, str(shop.SEEDED[kind]())))


@pytest.fixture(scope="module")
def built():
    return shop.Refunds()


@pytest.fixture(scope="module")
def built_app():
    return shop.create_app()


@crashes
def test_object_of_a_wider_fixture__duplicate_effect(world, payment, built):
    world.run(built.make, payment)


@crashes
def test_app_of_a_wider_fixture__duplicate_effect(world, payment, built_app):
    world.run(lambda: shop.refund(payment, built_app.routes[-1].endpoint()))


@crashes
def test_generator_between_runs__clean(world, payment):
    world.run(lambda: next(shop.NUMBERS) == 0 and shop.refund(payment, "o1"))


@crashes
def test_generator_in_a_crash__error(world, payment):
    world.run(lambda: next(shop.NUMBERS))
    world.run(shop.refund, payment, "o1")


@crashes
def test_generator_made_anew__clean(world, payment):
    world.on_restart(lambda: setattr(shop, "NUMBERS", itertools.count()))
    world.run(lambda: next(shop.NUMBERS))
    world.run(shop.refund, payment, "o1")


ROW_IDS = itertools.count()


@crashes
def test_counter_in_step_with_a_file__clean(world, payment):
    with open(f"row-{next(ROW_IDS)}", "x"):
        world.run(shop.refund, payment, "o1")


@crashes
@pytest.mark.parametrize("key", ["BOOT_ID", "NAMESPACE"])
def test_key_from_import__clean(world, payment, key):
    world.run(shop.refund, payment, f"{getattr(shop, key)}-o1")


def test_injected_crash_with_no_search__clean(world, payment):
    world.inject("stripe.refunds.create#1:crash_before")
    world.run(lambda: shop.PENDING.update(runs=shop.PENDING.get("runs", 0) + 1) or ORDERS.update(seen=1))
    world.run(shop.refund, payment, "o1")
    assert (shop.PENDING, ORDERS) == ({}, {})
