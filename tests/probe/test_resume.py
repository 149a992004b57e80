import json
import os
import signal
import subprocess

import pytest

from driving import eventually
from indoubt import ConfigError
from indoubt.probing.api import probe
from indoubt.probing.table import lines_of
from probe.vendor import EFFECTS, KEY, Vendor, serving, write_config

DAY = 86400
ENVIRON = {"PROVIDER_KEY": KEY}


def let_pass(seconds, state, vendor):
    saved = json.loads(state.read_text())
    for key in saved["planted"]:
        key["sent"] -= seconds
        key["answered"] -= seconds
    state.write_text(json.dumps(saved))
    for known in vendor.keys.values():
        known["since"] -= seconds


@pytest.mark.parametrize(("window", "standing"), [(DAY, "holds"), (DAY / 2, "broken")])
def test_later_runs_try_the_ages_that_are_due(tmp_path, window, standing):
    state, vendor = tmp_path / "state.json", Vendor(window=window, sliding=True)
    with serving(vendor.answer) as url:
        config = write_config(tmp_path, url, 'window = "24h"')
        first = probe(config, resume=state, environ=ENVIRON)
        assert first.claims == {"window": "unverified"}
        assert first.next_due
        for hours in (11.5, 1.9, 9.6):
            let_pass(hours * 3600, state, vendor)
            last = probe(config, resume=state, environ=ENVIRON)
    measured = last.measured["window"]
    assert (last.claims, last.next_due) == ({"window": standing}, None)
    assert measured["at_least"] <= window <= (measured["at_most"] or DAY) <= 1.25 * measured["at_least"]


def test_a_broken_window_is_not_said_to_be_able_to_hold(tmp_path):
    state, vendor = tmp_path / "state.json", Vendor(window=60)
    with serving(vendor.answer) as url:
        config = write_config(tmp_path, url, 'window = "24h"', f"tries = 3\n{EFFECTS}")
        assert "For the window to hold" in str(list(lines_of(probe(config, resume=state, environ=ENVIRON))))
        let_pass(3600, state, vendor)
        assert "The window stays broken" in str(list(lines_of(probe(config, resume=state, environ=ENVIRON))))


def test_an_interrupt_leaves_a_state_that_holds_no_secret_and_resumes(tmp_path):
    state, vendor = tmp_path / "state.json", Vendor(window=DAY)
    with serving(vendor.answer) as url:
        config = write_config(tmp_path, url, 'window = "24h"')
        command = ["indoubt", "probe", config, "--resume", state, "--wait", "1h"]
        with subprocess.Popen(command, env=os.environ | ENVIRON, stderr=subprocess.DEVNULL) as running:
            try:
                eventually(lambda: state.exists() and len(json.loads(state.read_text())["planted"]) > 40)
                with pytest.raises(ConfigError, match="another probe is using it"):
                    probe(config, resume=state, environ=ENVIRON)
            finally:
                running.send_signal(signal.SIGINT)
        assert running.returncode == 130
        assert json.loads(state.read_text())["format"] == 1
        assert KEY not in state.read_text()
        with pytest.raises(ConfigError, match="another key"):
            probe(config, resume=state, environ={"PROVIDER_KEY": "of-another-account"})
        let_pass(0.96 * DAY, state, vendor)
        assert probe(config, resume=state, environ=ENVIRON).claims == {"window": "holds"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"format": 2}', "only format 1"),
        ('{"format": 1, "subj', "damaged"),
        ('{"format": 1, "subject": "", "account": ""}', "another `url`"),
    ],
)
def test_a_state_that_is_not_this_probes_is_refused_and_left_alone(probed, tmp_path, content, cause):
    (state := tmp_path / "state.json").write_text(content)
    with pytest.raises(ConfigError, match=cause):
        probed(vendor := Vendor(), 'window = "24h"', resume=state)
    assert (state.read_text(), vendor.requests) == (content, [])
