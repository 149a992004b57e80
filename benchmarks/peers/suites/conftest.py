"""The benchmark's bookkeeping, which no team would need: each test runs on each service, until one fails there."""

import json
import os
from pathlib import Path

import pytest

SERVICES = json.loads(os.environ["SERVICES"])
failed = set()


def pytest_configure(config):
    config.addinivalue_line("markers", "on(*families, design=''): the services that have what the test is about")


def pytest_generate_tests(metafunc):
    on = metafunc.definition.get_closest_marker("on")
    needed = set(on.kwargs.get("design", "").split())
    fitting = [one for one in SERVICES if one["family"] in on.args and needed <= set(one["design"])]
    metafunc.parametrize("spec", fitting, ids=lambda one: one["name"])


def pytest_runtest_setup(item):
    if item.callspec.params["spec"]["name"] in failed:
        pytest.skip("already caught")


def pytest_runtest_makereport(item, call):
    error = call.excinfo
    if error.errisinstance(pytest.skip.Exception) if error else call.when != "call":
        return
    name = item.callspec.params["spec"]["name"]
    outcome = ["pass"]
    if error:
        failed.add(name)
        outcome = ["fail" if error.errisinstance(AssertionError) else "error", item.name, str(error.value)]
    with Path(os.environ["OUTCOMES"]).open("a") as log:
        print(json.dumps([name, *outcome]), file=log)
