"""Flags, `[tool.indoubt]` and the marker, in that order of precedence."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from indoubt.core.errors import UsageError
from indoubt.core.settings import Settings, count, load_settings, run_budget
from indoubt.faults.catalog import read_schedule
from indoubt.search.options import Options

_SETTINGS = pytest.StashKey[Settings]()
_FLAGS: dict[str, Callable[[Any], Any]] = {
    "max_faults": count,
    "max_runs": run_budget,
    "seed": count,
    "shards": count,
    "deep": count,
}


def check_flags(config: pytest.Config) -> None:
    if (shards := _flags(config).get("shards", 1)) > 1 and config.option.indoubt_schedule is None:
        from indoubt.plugin.shards import PLUGIN, Shards

        config.pluginmanager.register(Shards(config, shards), PLUGIN)
    try:
        read_schedule(config.option.indoubt_schedule or "")
    except UsageError as error:
        raise pytest.UsageError(f"--indoubt-schedule: {error}") from None
    for name in ("json", "html"):
        if (path := getattr(config.option, f"indoubt_{name}")) and Path(path).is_dir():
            raise pytest.UsageError(f"--indoubt-{name}: {path} is a folder; name a file")
    if (config.option.indoubt_json or config.option.indoubt_html) and not hasattr(config, "workerinput"):
        from indoubt.plugin.summary import ReportFiles

        config.pluginmanager.register(ReportFiles(config), "indoubt-report-files")


def _flags(config: pytest.Config) -> dict[str, Any]:
    given = {}
    for name, read in _FLAGS.items():
        if (text := getattr(config.option, f"indoubt_{name}")) is not None:
            try:
                given[name] = read(text)
            except ValueError:
                raise pytest.UsageError(
                    f"--indoubt-{name.replace('_', '-')} takes a whole number, not {text!r}"
                ) from None
    return given


def settings_of(config: pytest.Config) -> Settings:
    if _SETTINGS not in config.stash:
        flags = {name: value for name, value in _flags(config).items() if name not in ("shards", "deep")}
        if config.option.indoubt_strict:
            flags["strict"] = True
        config.stash[_SETTINGS] = replace(load_settings(config.rootpath), **flags)
    return config.stash[_SETTINGS]


def options_of(item: pytest.Item) -> Options:
    """A parameter's marker adds to one on the function, and that to one on its class or module."""
    of_parameters = getattr(getattr(item, "callspec", None), "marks", ())
    markers = sorted(item.iter_markers("explore"), key=lambda marker: marker not in of_parameters)
    settings = settings_of(item.config)
    merged = {name: value for marker in reversed(markers) for name, value in marker.kwargs.items()}
    options = Options.read(markers[0].args if markers else (), merged)
    if (deep := _flags(item.config).get("deep")) is not None:
        options = replace(options, deep=deep)
    if settings.max_faults is not None:
        options = replace(options, max_faults=settings.max_faults)
    return options if settings.max_runs is None else replace(options, max_runs=settings.max_runs)
