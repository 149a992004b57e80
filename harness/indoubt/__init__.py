"""indoubt's public API. Each name is imported on first use, so that `import indoubt` costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from indoubt.api import run as run
    from indoubt.by_hand.live import Live as Live
    from indoubt.by_hand.live import LiveAction as LiveAction
    from indoubt.by_hand.live import live as live
    from indoubt.by_hand.live import scratch_folder as scratch_folder
    from indoubt.config.config import Config as Config
    from indoubt.config.durations import parse_duration as parse_duration
    from indoubt.config.load import load_config as load_config
    from indoubt.errors import ConfigError as ConfigError
    from indoubt.errors import Inconclusive as Inconclusive
    from indoubt.errors import Moot as Moot
    from indoubt.errors import Skip as Skip
    from indoubt.errors import Unanswerable as Unanswerable
    from indoubt.exploring.api import explore as explore
    from indoubt.exploring.api import replay as replay
    from indoubt.exploring.checks import schedule_checks as schedule_checks
    from indoubt.exploring.player import Player as Player
    from indoubt.exploring.search import Exploration as Exploration
    from indoubt.gate.switchboard import Call as Call
    from indoubt.history.events import Acted as Acted
    from indoubt.history.events import Asked as Asked
    from indoubt.history.events import Called as Called
    from indoubt.history.events import CalledBack as CalledBack
    from indoubt.history.events import Expected as Expected
    from indoubt.history.events import Fate as Fate
    from indoubt.history.events import Interrupted as Interrupted
    from indoubt.history.events import Replied as Replied
    from indoubt.history.events import Routed as Routed
    from indoubt.history.events import Turn as Turn
    from indoubt.history.log import only as only
    from indoubt.interruption import RunInterrupted as RunInterrupted
    from indoubt.judge.books import Books as Books
    from indoubt.judge.common import by_own_values as by_own_values
    from indoubt.judge.common import duplicate as duplicate
    from indoubt.judge.common import false_claim as false_claim
    from indoubt.judge.common import outcome as outcome
    from indoubt.judge.common import require_quiet as require_quiet
    from indoubt.judge.results import Finding as Finding
    from indoubt.judge.results import Result as Result
    from indoubt.judge.results import Run as Run
    from indoubt.judge.story import Story as Story
    from indoubt.no_config.api import run_command as run_command
    from indoubt.probing.api import probe as probe
    from indoubt.probing.results import ProbeResult as ProbeResult
    from indoubt.report.html.sharing import diagram_styles as diagram_styles
    from indoubt.report.html.sharing import html_templates as html_templates
    from indoubt.report.terminal import Terminal as Terminal
    from indoubt.runner.action import Action as Action
    from indoubt.runner.action import Line as Line
    from indoubt.scenario import ANSWERS as ANSWERS
    from indoubt.scenario import CLOCK as CLOCK
    from indoubt.scenario import COMMITS as COMMITS
    from indoubt.scenario import KEY as KEY
    from indoubt.scenario import KILL as KILL
    from indoubt.scenario import MOVED_CLOCK as MOVED_CLOCK
    from indoubt.scenario import RESOLVE as RESOLVE
    from indoubt.scenario import STATUS as STATUS
    from indoubt.scenario import TIMEOUT as TIMEOUT
    from indoubt.scenario import TOXIPROXY as TOXIPROXY
    from indoubt.scenario import WEBHOOK as WEBHOOK
    from indoubt.scenario import Need as Need
    from indoubt.scenario import Phase as Phase
    from indoubt.scenario import Scenario as Scenario
    from indoubt.scenario import Subject as Subject
    from indoubt.vocabulary import FIVE_CHECKS as FIVE_CHECKS
    from indoubt.vocabulary import RETRY_ONLINE as RETRY_ONLINE
    from indoubt.vocabulary import Answer as Answer
    from indoubt.vocabulary import Damage as Damage
    from indoubt.vocabulary import Policy as Policy
    from indoubt.vocabulary import Resolution as Resolution
    from indoubt.vocabulary import Trouble as Trouble
    from indoubt.vocabulary import Verdict as Verdict
    from indoubt.vocabulary import World as World

_NAMES_BY_MODULE = {
    "api": "run",
    "no_config.api": "run_command",
    "by_hand.live": "Live LiveAction live scratch_folder",
    "config.config": "Config",
    "config.durations": "parse_duration",
    "config.load": "load_config",
    "errors": "ConfigError Inconclusive Moot Skip Unanswerable",
    "exploring.api": "explore replay",
    "exploring.checks": "schedule_checks",
    "exploring.player": "Player",
    "exploring.search": "Exploration",
    "probing.api": "probe",
    "probing.results": "ProbeResult",
    "interruption": "RunInterrupted",
    "gate.switchboard": "Call",
    "history.events": "Acted Asked Called CalledBack Expected Fate Interrupted Replied Routed Turn",
    "history.log": "only",
    "judge.books": "Books",
    "judge.common": "by_own_values duplicate false_claim outcome require_quiet",
    "judge.results": "Finding Result Run",
    "judge.story": "Story",
    "report.html.sharing": "diagram_styles html_templates",
    "report.terminal": "Terminal",
    "runner.action": "Action Line",
    "scenario": "ANSWERS CLOCK COMMITS KEY KILL RESOLVE STATUS TIMEOUT TOXIPROXY WEBHOOK "
    "MOVED_CLOCK Need Phase Scenario Subject",
    "vocabulary": "RETRY_ONLINE FIVE_CHECKS Answer Damage Policy Resolution Trouble Verdict World",
}
_HOMES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'indoubt' has no attribute {name!r}")
        return getattr(import_module(f"indoubt.{_HOMES[name]}"), name)
