"""The work of action.yml. It succeeds whatever the verdict: a later step fails the job, once the reports are kept."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
REPORTS = {"--html": "report.html", "--junit": "junit.xml", "--markdown": "summary.md", "--json": "run.json"}


def install(environment: Path) -> Path:
    """Never activated, so `python` in a config stays the service's own. A second use in one job finds it there."""
    python = environment / "bin" / "python"
    if not (environment / "bin" / "indoubt").exists():
        subprocess.run([sys.executable, "-I", "-m", "venv", environment], check=True)
        pinned = ["--constraint", str(CHECKOUT / "constraints.txt")]
        subprocess.run([python, "-I", "-m", "pip", "install", "--quiet", *pinned, CHECKOUT], check=True)
    return python


def run(python: Path, options: list[str], reports: Path) -> int:
    files = [f"{option}={reports / name}" for option, name in REPORTS.items()]
    # -I keeps the service's PYTHONPATH out of indoubt; the service still inherits it.
    command = [str(python), "-I", "-m", "indoubt", "run", os.environ["INDOUBT_CONFIG"], *options, *files]
    with subprocess.Popen(command) as process:
        for cancellation in (signal.SIGINT, signal.SIGTERM):
            signal.signal(cancellation, lambda *_: process.terminate())
    return process.returncode if process.returncode >= 0 else 128 - process.returncode


def append(variable: str, text: str) -> None:
    with Path(os.environ[variable]).open("a", encoding="utf-8") as file:
        file.write(text)


def main() -> None:
    try:
        options = shlex.split(os.environ["INDOUBT_OPTIONS"])
    except ValueError as error:
        sys.exit(f"indoubt: the `options` input cannot be split into words: {error}")
    scratch = Path(os.environ["RUNNER_TEMP"])
    reports = Path(tempfile.mkdtemp(prefix="indoubt-reports-", dir=scratch))
    status = run(install(scratch / "indoubt-env"), options, reports)

    summary = reports / REPORTS["--markdown"]
    no_report = f"## indoubt: no report\n\nIt ended with exit status {status}. The step's log says why.\n"
    append("GITHUB_STEP_SUMMARY", summary.read_text(encoding="utf-8") if summary.exists() else no_report)
    append("GITHUB_OUTPUT", f"status={status}\nreports={reports}\n")


if __name__ == "__main__":
    main()
