"""`indoubt run -- COMMAND` against the sum of the command's own runs: python benchmarks/no_config.py [EFFECTS...]"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import BIN, timed

JOB = """
import json, sys
from pathlib import Path
from urllib.request import Request, urlopen

for number in range(int(sys.argv[3])):
    if not (done := Path(sys.argv[2], str(number))).exists():
        email = {"from": "a@example.com", "to": f"to{number}@example.com", "subject": "Hello", "text": "Hello."}
        headers = {"Authorization": "Bearer re_test", "Content-Type": "application/json", "Idempotency-Key": done.name}
        urlopen(Request(sys.argv[1] + "/emails", json.dumps(email).encode(), headers)).close()
        done.touch()
"""


def own_seconds(job: Path, url: str, effects: int) -> float:
    """One run against a fake alone, with no gate: the median of five."""
    took = []
    for _ in range(5):
        state = tempfile.mkdtemp(dir=job.parent)
        began = time.monotonic()
        subprocess.run([BIN / "python", job, url, state, str(effects)], check=True, env={"no_proxy": "*"})
        took.append(time.monotonic() - began)
    return sorted(took)[2]


def main() -> None:
    serve = [BIN / "indoubt", "serve", "resend", "--port", "0", "--window", "none"]
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as fake:
        try:
            url = fake.stdout.readline().strip().removeprefix("url=")
            (job := Path(folder, "job.py")).write_text(JOB)
            print(f"{os.cpu_count()} processors, load {os.getloadavg()[0]:.1f}")
            print("effects  runs  own runs, summed  indoubt  ratio")
            for effects in map(int, sys.argv[1:] or (1, 5, 50)):
                saved = job.with_name("run.json")
                run = timed(
                    "indoubt", "run", "--json", saved, "--", "python", job, "{resend.url}", "{data_dir}", effects
                )
                if run.status:
                    sys.exit(f"the job did not pass: exit {run.status}")
                events = [event["type"] for event in json.loads(saved.read_text())["history"]]
                # An experiment's two runs start twice, and send each email once between them.
                runs, whole = events.count("asked"), events.count("began")
                own = whole * own_seconds(job, url, effects) + (runs - whole) * own_seconds(job, url, 0)
                print(f"{effects:7}  {runs:4}  {own:14.1f} s  {run.seconds:5.1f} s  {run.seconds / own:5.2f}")
        finally:
            fake.terminate()


if __name__ == "__main__":
    main()
