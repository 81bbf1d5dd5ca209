"""Contracts in pytest: each file is collected as tests, and every world checks its jobs' requests against them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from indoubt.core.config import project_table
from indoubt.core.errors import BadInput, HarnessError, UsageError
from indoubt.core.wording import printable
from indoubt.formats.limits import LARGEST_DOCUMENT

if TYPE_CHECKING:
    from indoubt.engine.run import Run
    from indoubt.tools.contract.in_world import Contracts
    from indoubt.tools.contract.model import Contract

_SUFFIXES = (".yaml", ".yml", ".json")
_MARK = re.compile(rb"""(^|[{,])\s*["']?x-indoubt["']?\s*:""", re.MULTILINE)
_LOADED: "pytest.StashKey[Contracts | None]" = pytest.StashKey()
_FILES = pytest.StashKey[list[Path]]()


def _contract_files(config: pytest.Config) -> list[Path]:
    """A folder named contracts/ may hold other tools' files. Ours have `x-indoubt`."""
    if _FILES not in config.stash:
        found = (each for folder in _contract_folders(config.rootpath) for each in sorted(folder.rglob("*")))
        config.stash[_FILES] = [each.resolve() for each in found if _is_contract(each)]
    return config.stash[_FILES]


def _contract_folders(root: Path) -> list[Path]:
    source, table = project_table(root)
    if "contracts" not in table:
        return [root / "contracts"]
    names = [table["contracts"]] if isinstance(table["contracts"], str) else table["contracts"]
    if not isinstance(names, list) or not all(isinstance(each, str) for each in names):
        raise BadInput(source, 'must be a list of folders such as ["contracts"]', "tool.indoubt.contracts")
    base = source.parent if source else root
    if missing := [each for each in names if not (base / each).is_dir()]:
        raise BadInput(source, f"there is no folder {missing[0]}", "tool.indoubt.contracts")
    return [base / each for each in names]


def _is_contract(path: Path) -> bool:
    # Dropping zero bytes lets the mark be found in UTF-16 too.
    return (
        path.suffix.lower() in _SUFFIXES
        and path.is_file()
        and path.stat().st_size <= LARGEST_DOCUMENT
        and bool(_MARK.search(path.read_bytes().replace(b"\0", b"")))
    )


def attach(config: pytest.Config, run: "Run") -> None:
    if contracts := config.stash[_LOADED]:
        run.judge.checks.append(lambda case: contracts.violations(case.history))
        run.state.rules.status_sources.append(contracts.statuses)


def load(config: pytest.Config) -> None:
    """Reads the project's contracts once, before any world is open."""
    if _LOADED in config.stash:
        return
    loaded = None
    if paths := _contract_files(config):
        from indoubt.tools.contract import validation
        from indoubt.tools.contract.in_world import Contracts

        loaded = Contracts([validation.load(path) for path in paths])
    config.stash[_LOADED] = loaded


def collect(path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    try:
        ours = path.resolve() in _contract_files(parent.config)
    except BadInput as error:
        raise pytest.UsageError(str(error)) from None
    asked = parent.session.isinitpath(path) and _is_contract(path)
    return ContractFile.from_parent(parent, path=path) if ours or asked else None


class ContractFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        from indoubt.tools.contract import validation

        try:
            contract = validation.load(self.path)
        except BadInput as error:
            yield ContractTest.from_parent(self, name="valid", problem=str(error))
            return
        for entry in contract.settings.get("against") or ["fake"]:
            target = {"target": entry} if isinstance(entry, str) else entry
            name = f"against[{Path(target['target']).name}]"
            yield ContractTest.from_parent(self, name=name, contract=contract, target=target)


class ContractTest(pytest.Item):
    def __init__(
        self,
        *,
        contract: "Contract | None" = None,
        target: dict[str, Any] | None = None,
        problem: str = "",
        **node: Any,
    ) -> None:
        super().__init__(**node)
        self._contract, self._target, self._problem = contract, target or {}, problem

    def runtest(self) -> None:
        from indoubt.tools.contract import checking
        from indoubt.tools.contract.session import Options

        if self._contract is None:
            pytest.fail(self._problem, pytrace=False)
        target = self._offline_target(self._contract)
        try:
            report = checking.check(self._contract, target, Options(examples=0))
        except (UsageError, HarnessError) as error:
            raise pytest.fail.Exception(f"error: {error}", pytrace=False) from None
        accept = f"If you have confirmed this: indoubt contract accept {self.path} --against {target}"
        if report.breaking:
            lines = [f"{each.id} {each} [{each.kind}]" for each in report.breaking]
            pytest.fail("\n".join([*map(printable, lines), accept]), pytrace=False)
        if waiting := [printable(str(each)) for each in report.findings]:
            self.warn(pytest.PytestWarning("\n".join([*waiting, accept])))
        if report.circular:
            pytest.skip(report.warnings[0])

    def _offline_target(self, contract: "Contract") -> str:
        from indoubt.tools.contract.checking import is_url
        from indoubt.tools.contract.transports import has_fake

        target: str = self._target["target"]
        if is_url(target):
            pytest.fail(f"x-indoubt.against: tests run offline; check {target} with the command", pytrace=False)
        if target == "fake":
            if not contract.settings.get("against") and not has_fake(contract):
                pytest.skip("the contract is valid, and names nothing under x-indoubt.against to check it against")
            return target
        path = self.path.parent / target
        if self._target.get("optional") and not path.exists():
            pytest.skip(f"{target} is absent")
        return str(path)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} {self.name}"
