import pytest
import stripe


@pytest.fixture(autouse=True)
def credentials(monkeypatch):
    monkeypatch.setattr(stripe, "api_key", "sk_test_backend")
    monkeypatch.setattr(stripe, "enable_telemetry", False)
    monkeypatch.setattr(stripe, "max_network_retries", 0)
