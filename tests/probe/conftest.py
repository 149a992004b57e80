import pytest

from indoubt import probe
from probe.vendor import CLAIMS, EFFECTS, KEY, serving, write_config


@pytest.fixture
def probed(tmp_path):
    def run(vendor, claims=CLAIMS, more=EFFECTS, key=KEY, **options):
        with serving(vendor.answer) as url:
            return probe(write_config(tmp_path, url, claims, more), environ={"PROVIDER_KEY": key}, **options)

    return run
