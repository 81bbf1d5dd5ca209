"""`@given` with `explore`: Hypothesis chooses the arguments, and each example gets a search of its own."""

import copy
import inspect
import math
import warnings
from dataclasses import replace
from typing import Any

import hypothesis
import pytest
from hypothesis.errors import HypothesisException, UnsatisfiedAssumption

from indoubt.core.errors import HarnessError
from indoubt.core.private_names import UnsupportedVersion
from indoubt.plugin.exploring import Exploration
from indoubt.runtime import loops
from indoubt.search.explorer import Search
from indoubt.search.findings import Findings


class _Broken(Exception):
    """Tells Hypothesis that this example fails."""


class ExampleExploration(Exploration):
    def __init__(self, item: pytest.Function) -> None:
        super().__init__(item)
        self._wrapper: Any = item.obj
        self._function = getattr(self._wrapper, "__func__", self._wrapper)
        self._body = self._function.hypothesis.inner_test
        self._fixtures = list(inspect.signature(self._wrapper).parameters)
        self._example: dict[str, Any] = {}
        self._discarded = False
        # An example takes a whole search, and its fixtures are fresh for each run.
        if not hasattr(self._function, "_hypothesis_internal_use_settings"):
            raise UnsupportedVersion("hypothesis", "given(...)._hypothesis_internal_use_settings")
        own = self._function._hypothesis_internal_use_settings
        self._settings = hypothesis.settings(own, deadline=None, suppress_health_check=list(hypothesis.HealthCheck))
        self._function._hypothesis_internal_use_settings = self._settings
        vars(item)["runtest"] = self._run_example

    def _run_example(self) -> None:
        __tracebackhide__ = True
        item = self._item
        fixtures = {name: item.funcargs[name] for name in self._fixtures if name in item.funcargs}
        instance = () if item.instance is None else (item.instance,)
        # pytest's own run of the last example comes after Hypothesis has finished.
        warnings.filterwarnings("ignore", "Using `assume` outside a property-based test")
        try:
            result = self._body(*instance, **fixtures, **copy.deepcopy(self._example))
            if inspect.isawaitable(result):
                loops.complete(loops.own_loop(), result)
        except UnsatisfiedAssumption:
            self._discarded = True
            raise

    def _look(self, search: Search) -> Findings:
        search.ledger = None  # each shard draws its own examples
        options, total = self._options, Findings()
        if options.max_runs is not None and options.max_runs < math.inf:
            options = replace(options, max_runs=math.ceil(options.max_runs / self._settings.max_examples))
        look_at_one, offered, examples = super()._look, self._chosen, 0
        kept: list[tuple[dict[str, Any], Findings, Any]] = []

        def try_example(*args: Any, **given: Any) -> None:
            nonlocal offered, options, examples
            self._example = {name: value for name, value in given.items() if name not in (*self._fixtures, "self")}
            self._discarded = False
            search.begin_again(options, offered)
            findings = look_at_one(search)
            # One schedule need not fire for every example, so long as it does for some.
            unfired = findings.error_verdict is not None and findings.error_verdict.unfired
            hypothesis.assume(not self._discarded and not (unfired and self._item.config.option.indoubt_schedule))
            examples += 1
            total.endings.update(findings.endings)
            is_broken = bool(findings.error or findings.failures)
            if is_broken or not (kept and (kept[0][1].error or kept[0][1].failures)):
                kept[:] = [(self._example, findings, search.plan)]
            if findings.failures and not findings.error:
                # While the arguments shrink, only the faults that broke it are tried.
                names = {fault.name for each in findings.failures.values() for fault in each.schedule}
                offered = frozenset(names) or offered
                options = replace(
                    options, max_runs=self._options.max_runs, max_faults=options.max_faults if names else 0
                )
            if is_broken:
                raise _Broken

        self._function.hypothesis.inner_test = try_example
        try:
            self._wrapper(**dict.fromkeys(self._fixtures))
        except _Broken:
            pass
        except HypothesisException as error:
            raise HarnessError(f"Hypothesis: {error}") from None
        finally:
            self._function.hypothesis.inner_test = self._body
        self._example, findings, search.plan = kept[0]
        findings.endings = total.endings
        spelt = ", ".join(f"{name}={value!r}" for name, value in self._example.items())
        is_broken = findings.error or findings.failures
        findings.notes.append(f"with {spelt}" if is_broken else f"{examples} examples, each with a search of its own")
        return findings
