"""`indoubt init`: write a starting config, try its control run, and fill in `require`."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

lazy from jinja2 import Environment, PackageLoader

from indoubt.errors import ConfigError
from indoubt_providers import profile_names
lazy from indoubt.api import run, select
lazy from indoubt.config.load import load_config
lazy from indoubt.report import text
lazy from indoubt.report.terminal import Terminal
lazy from indoubt.scenario import TOXIPROXY, Scenario, unmet

_USUAL_STARTS = {"manage.py": "python manage.py runserver --noreload 127.0.0.1:{port}", "package.json": "npm start"}
_UNFILLED = "require = []"


def add_command(commands: Any) -> None:
    parser = commands.add_parser(
        "init",
        help="write a starting config and try its control run",
        description="Writes a commented config, tries its control run and fills in `require`. "
        "A config that exists is kept: run `indoubt init` again after each edit until the control run passes.",
    )
    parser.add_argument("config", nargs="?", default="indoubt.toml", metavar="CONFIG", help="default: indoubt.toml")
    parser.add_argument(
        "--start", metavar="COMMAND", help='starts the service, such as "uvicorn app:app --port {port}"'
    )
    parser.add_argument(
        "--submit", metavar="REQUEST", help='asks for the effect, such as "POST /charges", or a command'
    )
    parser.add_argument("--status", metavar="REQUEST", help='reads its state, such as "GET /charges/{id}"')
    parser.add_argument("--provider", choices=profile_names(), help="default: stripe")
    parser.set_defaults(handler=_init)


def _init(options: argparse.Namespace) -> int:
    terminal = Terminal()
    file = Path(options.config)
    file = file / "indoubt.toml" if file.is_dir() else file
    if file.exists():
        if options.start or options.submit or options.status or options.provider:
            raise ConfigError(f"{file}: it exists, and is never overwritten; edit it, or name another file")
        terminal.say(f"{file} exists, and is kept.")
    else:
        usual = (command for marker, command in _USUAL_STARTS.items() if (file.parent / marker).exists())
        _write(file, _starter(options, options.start or next(usual, None)))
        terminal.say(f"Wrote {file}.")
        if not options.start and (not options.submit or _is_request(options.submit)):  # nothing runs on a guess
            terminal.say("Edit the lines marked EDIT, then run `indoubt init` again to try its control run.")
            return 0
    return _try_control(file)


def _starter(options: argparse.Namespace, start: str | None) -> str:
    templates = Environment(loader=PackageLoader("indoubt.cli", "."), keep_trailing_newline=True, trim_blocks=True)
    templates.filters["toml"] = lambda text: json.dumps(text, ensure_ascii=False)
    templates.tests["request"] = _is_request
    return templates.get_template("starter.toml.j2").render(
        start=start, submit=options.submit, status=options.status, provider=options.provider or "stripe"
    )


def _is_request(step: str) -> bool:
    return bool(re.match(r"[A-Z]+ +(/|https?:|\{)", step))


def _try_control(file: Path) -> int:
    terminal = Terminal()
    config = load_config(file)
    with terminal.progress() as progress:
        finished = run(config, scenarios=[Scenario("control", "Only the control run.")], progress=progress)
    if finished.stopped:
        terminal.show(text.stop(finished))
        terminal.say("Edit the config, then run `indoubt init` again.")
        return 3
    for name, control in finished.history.controls.items():
        effects = ", ".join(f"{effect.provider} {effect.kind}" for effect in control.effects)
        terminal.say(f"The control run of `{name}` passed: {effects}.", "green")

    pairs = select(config)
    locked = {scenario.id: lacking for scenario, subject in pairs if (lacking := unmet(scenario.needs, subject))}
    for scenario_id, lacking in locked.items():
        terminal.say(f"{scenario_id} will be skipped: it needs {lacking}.", "yellow")
    # Whether Toxiproxy is there depends on the machine, not on the config.
    portable = (scenario.id for scenario, _ in pairs if TOXIPROXY not in scenario.needs)
    unlocked = list(dict.fromkeys(name for name in portable if name not in locked))
    written = file.read_bytes().decode()
    if not config.document.require and _UNFILLED in written:
        _write(file, written.replace(_UNFILLED, f"require = {json.dumps(unlocked)}", 1))
        terminal.say("Filled in `require`.")
    terminal.say(f"Next: indoubt run {file}")
    return 0


def _write(file: Path, content: str) -> None:
    try:
        file.write_bytes(content.encode())
    except OSError as error:
        raise ConfigError(f"{file}: {error.strerror}") from None
