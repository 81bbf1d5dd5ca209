import os
import shutil
from pathlib import Path

import pytest

from databases.conftest import postgres  # noqa: F401 (a fixture)

collect_ignore = ["project"]


@pytest.fixture
def shop(tmp_path, monkeypatch, postgres, redis_server):  # noqa: F811
    """A copy of the project, and the environment that leads it to servers of its own."""
    for variable in [each for each in os.environ if each.startswith("PG")]:
        monkeypatch.delenv(variable)
    for variable, value in (postgres | {"SHOP_REDIS_URL": redis_server}).items():
        monkeypatch.setenv(variable, value)
    return shutil.copytree(Path(__file__).with_name("project"), tmp_path / "project")
