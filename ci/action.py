"""The work of action.yml. It succeeds whatever the verdict: a later step fails the job, once the reports are kept."""

import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
REPORTS = {"--html": "report.html", "--junit": "junit.xml", "--markdown": "summary.md", "--json": "run.json"}
TOXIPROXY = "github.com/Shopify/toxiproxy/v2/cmd/server@v2.13.0"


def install(environment: Path) -> Path:
    """Never activated, so `python` in a config stays the service's own. A second use in one job finds it there."""
    python = environment / "bin" / "python"
    if not (environment / "bin" / "indoubt").exists():
        subprocess.run([sys.executable, "-I", "-m", "venv", environment], check=True)
        pinned = ["--constraint", str(CHECKOUT / "constraints.txt")]
        subprocess.run([python, "-I", "-m", "pip", "install", "--quiet", *pinned, CHECKOUT], check=True)
    return python


def install_toxiproxy(folder: Path) -> None:
    """Puts it on PATH, unless one is there. A failure only warns: the report then shows its scenario as skipped."""
    os.environ["PATH"] += f"{os.pathsep}{folder}"
    if shutil.which("toxiproxy-server"):
        return
    # The job's GOFLAGS, GOOS and GOARCH are meant for the service's own build.
    env = os.environ | {"GOBIN": str(folder), "CGO_ENABLED": "0", "GOFLAGS": "", "GOOS": "", "GOARCH": ""}
    try:
        subprocess.run(["go", "install", TOXIPROXY], env=env, check=True)
        (folder / "server").rename(folder / "toxiproxy-server")
    except (OSError, subprocess.CalledProcessError) as error:
        advice = "It needs Go 1.27 or later: add actions/setup-go, or set `toxiproxy: false`."
        print(f"::warning::Toxiproxy was not built, so lost-ack will be skipped ({error}). {advice}", flush=True)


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
    toxiproxy = os.environ["INDOUBT_INSTALL_TOXIPROXY"].lower()
    if toxiproxy not in ("true", "false"):
        sys.exit("indoubt: the `toxiproxy` input must be true or false")
    scratch = Path(os.environ["RUNNER_TEMP"])
    if toxiproxy == "true":
        install_toxiproxy(scratch / "indoubt-tools")
    reports = Path(tempfile.mkdtemp(prefix="indoubt-reports-", dir=scratch))
    status = run(install(scratch / "indoubt-env"), options, reports)

    summary = reports / REPORTS["--markdown"]
    no_report = f"## indoubt: no report\n\nIt ended with exit status {status}. The step's log says why.\n"
    append("GITHUB_STEP_SUMMARY", summary.read_text(encoding="utf-8") if summary.exists() else no_report)
    append("GITHUB_OUTPUT", f"status={status}\nreports={reports}\n")


if __name__ == "__main__":
    main()
