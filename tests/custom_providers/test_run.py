import json
import shutil
from pathlib import Path

import pytest

from driving import indoubt

CONFIG = """
[env]
DB = "{data_dir}/texts.db"
SMS_URL = "{sms.url}"
SMS_KEY = "{sms.api_key}"

[providers.sms]
profile = "sms.toml"

[operations.text]
submit = { run = "python texter.py MANNER send {id} {text}" }
status = { run = "python texter.py MANNER show {id}" }

[operations.text.answers]
applied = { output = "sent" }
not_applied = { output = "failed" }
unknown = { output = "unknown" }
key_conflict = { output = "conflict" }
no_record = { output = "none" }
"""


@pytest.mark.parametrize(("manner", "status", "kinds"), [("careful", 0, set()), ("rash", 1, {"guessed", "duplicate"})])
def test_a_service_is_judged_against_a_provider_from_a_file(tmp_path, manner, status, kinds):
    for name in ("sms.toml", "texter.py"):
        shutil.copy(Path(__file__).with_name(name), tmp_path)
    (tmp_path / "indoubt.toml").write_text(CONFIG.replace("MANNER", manner))

    finished = indoubt("run", tmp_path, "--json", tmp_path / "run.json")

    assert finished.returncode == status, finished.stdout + finished.stderr
    results = {result["scenario"]: result for result in json.loads((tmp_path / "run.json").read_text())["results"]}
    assert kinds <= {finding["kind"] for result in results.values() for finding in result["findings"]}
    verdicts = {results[check]["verdict"] for check in ("crash-before-ack", "retry-unknown")}
    assert verdicts == {"fail" if kinds else "pass"}
