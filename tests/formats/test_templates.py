import pytest

from indoubt.core.http import Request
from indoubt.formats.shapes import follow
from indoubt.formats.templates import named_template, template
from indoubt.replay.tape import operation_name


@pytest.mark.parametrize(
    ("path", "mounted", "contract", "taped"),
    [
        ("/v1/orders/17/notes/2", "/v1/orders/{id}/notes/{id2}", "/v1/orders/{order}/notes/{note}", "v1.orders.notes"),
        ("/api/2/tickets/35.json", "/api/2/tickets/{id}.json", "/api/2/tickets/{ticket}.json", "api.tickets"),
        ("/users/usr_NffrFeUfNVHib", "/users/{id}", "/users/{user}", "users"),
        ("/jobs/7:cancel", "/jobs/{id}:cancel", "/jobs/{job}:cancel", "jobs"),
        ("/apps/oauth2/token", "/apps/oauth2/token", "/apps/oauth2/token", "apps.oauth2.token"),
        ("/cloud/ec2", "/cloud/{id}", "/cloud/ec2", "cloud.ec2"),
    ],
)
def test_the_ids_in_a_path(path, mounted, contract, taped):
    assert template(path)[0] == mounted
    assert named_template(path) == contract
    assert operation_name(Request("POST", "a.test", path)) == f"post.{taped}"


def test_a_word_is_an_id_once_it_was_given_as_one():
    assert template("/pages/about", {"about"}) == ("/pages/{id}", {"id": "about"})
    assert named_template("/pages/about", {"about"}) == "/pages/{page}"


@pytest.mark.parametrize(
    ("reference", "found"),
    [("#/~1a%20b/list/0", {"n": 1}), ("#/~1a%20b/list/x", None), ("#/~1a%20b/list/0/n/deeper", None), ("#/no", None)],
)
def test_a_reference(reference, found):
    assert follow({"$ref": reference}, {"/a b": {"list": [{"n": 1}]}}) == found
