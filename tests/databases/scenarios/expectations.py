"""A plugin: a test marked `fails_with(text, ...)` passes only if it fails, with each text in its report."""

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "fails_with(*texts): the failure that the scenario must end in")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_logreport(report):
    texts = _expected.get(report.nodeid)
    if texts and report.when == "call" and not report.skipped:
        if report.failed and all(text in report.longreprtext for text in texts):
            report.outcome, report.longrepr = "passed", None
        else:
            report.outcome, report.longrepr = "failed", f"expected a failure with {texts}:\n{report.longreprtext}"
    return (yield)


_expected = {}


def pytest_collection_modifyitems(items):
    _expected.update({item.nodeid: mark.args for item in items if (mark := item.get_closest_marker("fails_with"))})
