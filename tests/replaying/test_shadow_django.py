"""`indoubt shadow` on a job whose module imports Django's models."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from manual.blocks import example

MANUALS_SEEDS = example("docs/replay.md", "# seeds.py")
PROJECT = {
    "shop/__init__.py": "",
    "shop/settings.py": """
INSTALLED_APPS = ["shop"]
DATABASES = {"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": "shadow.db"}}
""",
    "shop/models.py": """
from django.db import models

class Claim(models.Model):
    cents = models.IntegerField()
""",
    "shop/jobs.py": """
from replaying.helpdesk import settle_ticket
from shop.models import Claim

def settle(task):
    claim = Claim.objects.get()
    settle_ticket(task, cents=claim.cents)
    claim.delete()
""",
    "seeds.py": """
from django.core.management import call_command
from shop.models import Claim

def seed(world):
    call_command("migrate", run_syncdb=True, verbosity=0)
    Claim.objects.create(cents=1500)
""",
    "starts.py": """
import os, django

def seed(world):
    os.environ["DJANGO_SETTINGS_MODULE"] = "shop.settings"
    django.setup()
    import seeds
    seeds.seed(world)
""",
}
MANAGE = 'import os\nos.environ.setdefault("DJANGO_SETTINGS_MODULE", "shop.settings")\n'


@pytest.mark.parametrize(
    ("files", "variables", "setup"),
    [
        ({"manage.py": MANAGE}, {}, "seeds"),
        ({}, {"DJANGO_SETTINGS_MODULE": "shop.settings"}, "seeds"),
        ({"manage.py": MANAGE.replace("shop.settings", "production")}, {}, "starts"),
    ],
    ids=["manage.py", "the environment", "the setup function"],
)
def test_django_is_started_by_whatever_names_its_settings(tmp_path, recorded, files, variables, setup):
    for name, text in (PROJECT | files).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    for name in ("a.jsonl", "b.jsonl"):
        shutil.copy(recorded, tmp_path / name)
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"} | variables
    environment["PYTHONPATH"] = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(Path(__file__).parents[1])])
    command = ["shadow", "a.jsonl", "b.jsonl", "--job", "shop.jobs:settle", "--setup", f"{setup}:seed"]

    done = subprocess.run(
        [sys.executable, "-m", "indoubt", *command], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert (done.returncode, done.stdout) == (0, "2 recordings: 2 same\n"), done.stderr


def test_the_manuals_seeds_give_each_recording_its_row(tmp_path, recorded):
    models = PROJECT["shop/models.py"] + "    ticket = models.TextField()\n"
    files = {"manage.py": MANAGE, "shop/models.py": models, "seeds.py": MANUALS_SEEDS.code}
    for name, text in (PROJECT | files).items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    environment = {name: value for name, value in os.environ.items() if name != "DJANGO_SETTINGS_MODULE"}
    environment["PYTHONPATH"] = os.pathsep.join([os.environ.get("PYTHONPATH", ""), str(Path(__file__).parents[1])])
    command = ["shadow", recorded, "--setup", "seeds:reset", "--job", "seeds:job"]

    done = subprocess.run(
        [sys.executable, "-m", "indoubt", *command], cwd=tmp_path, env=environment, capture_output=True, text=True
    )

    assert done.returncode == 0, done.stdout + done.stderr
