"""The allow-list hides the constants of a job's code, which the job sends again in clear."""

from functools import partial
from urllib.parse import urlencode

import pytest
import requests
import stripe

import indoubt
from recordings.traffic import entry, har, run

HOST = "https://depot.example/v1"
SLACK = {"Authorization": "Bearer xoxb-1-a"}
JSON = {"Content-Type": "application/json"}


def job(_, cents=1500, to=None):
    found = requests.get(f"{HOST}/sites/kestrelwick/stock", params={"bay": "Marlowe"}).json()
    assert found["bay"] == "Marlowe"
    order = {"site": "kestrelwick", "ledger": 48213, "amount": cents, "payee": to or found["keeper"]}
    requests.post(f"{HOST}/orders", json=order).raise_for_status()


@pytest.fixture
def path(tmp_path):
    order = {"site": "kestrelwick", "ledger": 48213, "amount": 1500, "payee": "Zoltana Quibble"}
    stock = entry(f"{HOST}/sites/kestrelwick/stock?bay=Marlowe", reply={"bay": "Marlowe", "keeper": "Zoltana Quibble"})
    source = har(tmp_path / "a.har", stock, entry(f"{HOST}/orders", order, headers=JSON))
    run("import", source, "-o", tmp_path / "a.jsonl")
    return tmp_path / "a.jsonl"


def test_hidden_constants_make_no_difference(replay, path):
    assert not [word for word in ("kestrelwick", "Marlowe", "48213", "Quibble") if word in path.read_text()]
    assert len(replay(path, job).effects("depot.example.written")) == 1


@pytest.mark.parametrize(
    ("change", "finding"),
    [({"cents": 15}, "amount is 15, recorded 1500"), ({"to": "Bartek Zielonka"}, "payee is Bartek")],
)
def test_a_real_change_beside_them_still_fails(replay, path, change, finding):
    with pytest.raises(AssertionError, match=finding):
        replay(path, lambda given: job(given, **change))


def imported(tmp_path, *entries):
    run("import", har(tmp_path / "b.har", *entries), "-o", tmp_path / "b.jsonl")
    return tmp_path / "b.jsonl"


def test_a_choice_that_the_job_is_told_stays_and_its_own_is_restored(replay, tmp_path):
    def upgrade(_):
        assert requests.get(f"{HOST}/account").json()["plan"] == "hobbyist"
        assert requests.post(f"{HOST}/changes", json={"plan": "hearthside"}).json()["plan"] == "hearthside"

    change = entry(f"{HOST}/changes", {"plan": "hearthside"}, reply={"plan": "hearthside"}, headers=JSON)
    path = imported(tmp_path, entry(f"{HOST}/account", reply={"plan": "hobbyist"}), change)
    assert "hearthside" not in path.read_text()
    assert len(replay(path, upgrade).effects("depot.example.written")) == 1


def test_a_fake_still_finds_a_channel_by_its_name(replay, tmp_path):
    url, message = "https://slack.com/api/chat.postMessage", {"channel": "#zeppelin", "text": "Order shipped"}
    posted = {"ok": True, "channel": "C0123ABCDE", "ts": "1772359200.000100", "message": {"text": "Order shipped"}}
    path = imported(tmp_path, entry(url, message, reply=posted, headers=JSON))
    assert "zeppelin" not in path.read_text()

    def post(channel):
        return lambda _: requests.post(url, json=message | {"channel": channel}, headers=SLACK)

    assert [each["channel_name"] for each in replay(path, post("#zeppelin")).effects("slack.message.posted")] == [
        "zeppelin"
    ]
    with pytest.raises(AssertionError, match="#general"):
        replay(path, post("#general"))


def test_a_fake_still_finds_a_coupon_by_its_id(replay, tmp_path):
    url, form = "https://api.stripe.com/v1/checkout/sessions", {"mode": "payment", "discounts[0][coupon]": "KIRA50"}
    form |= {"line_items[0][price]": "price_1Abcdefgh", "line_items[0][quantity]": 1, "success_url": HOST}
    made = {"id": "cs_test_a1B2c3D4e5", "object": "checkout.session", "discounts": [{"coupon": "KIRA50"}]}
    path = imported(tmp_path, entry(url, urlencode(form), reply=made))
    assert "KIRA" not in path.read_text()
    replay(path, lambda _: requests.post(url, data=form, auth=("sk_test_1", "")).raise_for_status())


@pytest.mark.parametrize("is_constant", [True, False])
def test_a_login_as_an_alias_is_hidden_and_still_names_the_answer(replay, tmp_path, is_constant):
    def query(login):
        return {"query": f'{{ {login}: user(login: "{login}") {{ id }} }}'}

    def look_up(_):
        login = "nvasquez" if is_constant else requests.get(f"{HOST}/duty").json()["login"]
        assert requests.post(f"{HOST}/graphql", json=query(login)).json()["data"][login] == {"id": 7}

    answer = entry(f"{HOST}/graphql", query("nvasquez"), reply={"data": {"nvasquez": {"id": 7}}}, headers=JSON)
    told = [] if is_constant else [entry(f"{HOST}/duty", reply={"login": "nvasquez"})]
    path = imported(tmp_path, *told, answer)
    assert "nvasquez" not in path.read_text()
    replay(path, look_up)


def triage(_, state="closed", also=None):
    issues = "https://api.github.com/repos/kestrelwick/quillon/issues"
    with requests.Session() as github:
        github.headers["Authorization"] = "Bearer ghp_test"
        assert github.get(f"{issues}/2").json()["state"] == "open"
        github.post(f"{issues}/2/comments", json={"body": "Done"}).raise_for_status()
        github.patch(f"{issues}/2", json={"state": state}).raise_for_status()
        if also:
            github.post(f"{issues}/2/labels", json={"labels": [also]}).raise_for_status()


def test_a_constant_in_a_route_reaches_what_a_fake_holds_under_its_pseudonym(replay, tmp_path):
    with indoubt.World() as world:
        for title in ("One", "Two"):
            world.github.add_issue("kestrelwick/quillon", title)
        with indoubt.record(path := tmp_path / "a.jsonl"):
            triage(None)
    assert "kestrelwick" not in path.read_text()
    replay(path, triage)
    with pytest.raises(AssertionError, match=r"lost-effect|unexpected-effect"):
        replay(path, partial(triage, state="open"))
    with pytest.raises(AssertionError, match="unexpected-effect"):
        replay(path, partial(triage, also="bug"))


def propose(_):
    def ask(method, path, **sent):
        reply = requests.request(
            method,
            f"https://api.github.com/repos/acme/shop{path}",
            json=sent or None,
            headers={"Authorization": "Bearer ghp_test"},
        )
        reply.raise_for_status()
        return reply.json()

    ask("POST", "/git/refs", ref="refs/heads/fix", sha=ask("GET", "/branches/main")["commit"]["sha"])
    ask("PUT", "/contents/a", message="Fix", content="Qg==", branch="fix", sha=ask("GET", "/contents/a?ref=fix")["sha"])
    ask("POST", "/labels", name="bot")
    milestone = ask("POST", "/milestones", title="May")["number"]
    number = ask("POST", "/pulls", title="Fix", head="fix", base="main")["number"]
    ask("PATCH", f"/issues/{number}", labels=["bot"], milestone=milestone)
    for number in [ask("POST", "/issues", title=title)["number"] for title in ("Tell support", "Write the notes")]:
        ask("POST", f"/issues/{number}/comments", body=ask("GET", f"/issues/{number}")["title"])


def test_what_a_job_makes_under_a_name_is_not_there_before_it(replay, tmp_path):
    with indoubt.World() as world:
        world.github.add_repo("acme/shop", {"a": "A"})
        with indoubt.record(path := tmp_path / "a.jsonl"):
            propose(None)
    replay(path, propose)


def test_a_test_card_in_the_code_makes_no_difference(replay, tmp_path):
    def save_card(_):
        stripe.PaymentMethod.create(type="card", card={"number": "4242424242424242", "exp_month": 1, "exp_year": 2031})

    with indoubt.World(), indoubt.record(path := tmp_path / "a.jsonl"):
        save_card(None)
    assert "4242424242424242" not in path.read_text()
    replay(path, save_card)


def test_a_branch_in_the_code_collides_as_it_did_in_the_recording(replay, tmp_path):
    pulls = "https://api.github.com/repos/kestrelwick/shop/pulls"
    pull = {"base": "main", "head": "quillon", "title": "New"}

    def propose(_):
        assert requests.post(pulls, json=pull, headers={"Authorization": "Bearer ghp_test"}).status_code == 422

    error = {"resource": "PullRequest", "message": "A pull request already exists for kestrelwick:quillon."}
    refusal = entry(pulls, pull, reply={"message": "Validation Failed", "errors": [error]}, headers=JSON, status=422)
    path = imported(tmp_path, refusal)
    assert "quillon" not in path.read_text()
    replay(path, propose)


def recorded_calls(tmp_path, *entries):
    assert run("import", har(tmp_path / "a.har", *entries), "-o", tmp_path / "a.jsonl").exit_code == 0
    return tmp_path / "a.jsonl"


def test_a_hidden_number_that_was_passed_on_may_not_be_changed(replay, tmp_path):
    path = recorded_calls(
        tmp_path, entry(f"{HOST}/next", reply={"wave_no": 4821}), entry(f"{HOST}/picks", {"wave": 4821}, headers=JSON)
    )

    def pick(_, step=0):
        requests.post(f"{HOST}/picks", json={"wave": requests.get(f"{HOST}/next").json()["wave_no"] + step})

    replay(path, pick)
    with pytest.raises(AssertionError, match="wave is 99909"):
        replay(path, partial(pick, step=1))


def test_a_constant_that_looks_like_a_card_is_found_in_a_route(replay, tmp_path):
    url = f"{HOST}/batches/4539578763621486"
    path = recorded_calls(tmp_path, entry(url, reply={"count": 3}))
    assert "4539578763621486" not in path.read_text()
    seen = []
    replay(path, lambda _: seen.append(requests.get(url).json()))
    assert seen == [{"count": 3}]


def test_a_name_in_the_code_may_be_a_word_of_a_title_and_not_a_name_that_was_told(replay, tmp_path):
    def ship(_):
        requests.get(f"{HOST}/site")
        requests.post(f"{HOST}/labels", json={"last_name": "Marlowe"})

    label = entry(f"{HOST}/labels", {"last_name": "Marlowe"}, headers=JSON)
    replay(recorded_calls(tmp_path, entry(f"{HOST}/site", reply={"title": "Marlowe depot"}), label), ship)
    with pytest.raises(AssertionError, match="last_name is Marlowe"):
        replay(recorded_calls(tmp_path, entry(f"{HOST}/site", reply={"keeper": "Zoltana Marlowe"}), label), ship)


def test_a_list_that_a_fake_sorts_by_name_keeps_its_recorded_order(replay, tmp_path):
    url, names = (
        "https://shop.myshopify.com/admin/api/2026-04/graphql.json",
        "Brixel Corvo Dunmore Ekholm Fenwick Gorse",
    )
    query = {"query": "{ locations(first: 9) { nodes { id name } } }"}
    nodes = [{"id": f"gid://shopify/Location/{90 - n}", "name": name} for n, name in enumerate(names.split())]
    path = recorded_calls(tmp_path, entry(url, query, reply={"data": {"locations": {"nodes": nodes}}}, headers=JSON))

    def list_them(_):
        found = requests.post(url, json=query, headers={"X-Shopify-Access-Token": "shpat_1"}).json()
        assert [each["id"] for each in found["data"]["locations"]["nodes"]] == [each["id"] for each in nodes]

    assert "Fenwick" not in path.read_text()
    replay(path, list_them)
