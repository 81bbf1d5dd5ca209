import pytest

BUGS = ["publish_before_commit", "early_ack", "no_key", "lock_never_expires", "lock_expires_early", "fail_silently"]


@pytest.fixture(autouse=True, params=["fixed", *BUGS])
def bug(request, settings, monkeypatch):
    """Runs each test on the fixed shop, and then with each bug put back."""
    from shop import tasks

    settings.BUG = request.param
    if request.param == "early_ack":  # a task reads its settings only once
        monkeypatch.setattr(tasks.fulfil, "acks_late", False)
