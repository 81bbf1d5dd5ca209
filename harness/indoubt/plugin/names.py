"""The fixture names and stash keys that the hooks share with the modules that they load."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from indoubt.tools.regression.scenario import Scenario

WORLD_FIXTURE = "indoubt_world"
SHARD_FIXTURE = "_indoubt_shard"
IN_USE = pytest.StashKey[bool]()  # on an item whose world has been opened
SCENARIO = pytest.StashKey[tuple[Path, "Scenario"]]()  # on the item of a regression file
HAS_SCENARIOS = pytest.StashKey[bool]()


def without_shard(name: str) -> str:
    return re.sub(r"\[shard\d+of\d+\]|-shard\d+of\d+(?=[\]-])|(?<=\[)shard\d+of\d+-", "", name)
