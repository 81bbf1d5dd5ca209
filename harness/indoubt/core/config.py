"""The `[tool.indoubt]` table of the nearest pyproject.toml."""

import tomllib
from pathlib import Path
from typing import Any

from indoubt.core.errors import BadInput


def project_table(start: Path | None = None) -> tuple[Path | None, dict[str, Any]]:
    """The file and its table. Each feature validates its own keys."""
    here = (start or Path.cwd()).resolve()
    path = next((file for folder in (here, *here.parents) if (file := folder / "pyproject.toml").is_file()), None)
    if path is None:
        return None, {}
    try:
        table = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {}).get("indoubt", {})
    except OSError as error:
        raise BadInput(path, error.strerror or "cannot be read") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise BadInput(path, f"not valid TOML: {error}") from None
    if not isinstance(table, dict):
        raise BadInput(path, "must be a table", "tool.indoubt")
    return path, table
