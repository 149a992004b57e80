"""indoubt's public API. Each name is imported on first use, so that `import indoubt` costs nothing."""

lazy from indoubt.api import run
lazy from indoubt.by_hand.live import Live, LiveAction, live, scratch_folder
lazy from indoubt.config.config import Config
lazy from indoubt.config.durations import parse_duration
lazy from indoubt.config.load import load_config
lazy from indoubt.errors import ConfigError, Inconclusive, Moot, Skip, Unanswerable
lazy from indoubt.exploring.api import explore, replay
lazy from indoubt.exploring.checks import schedule_checks
lazy from indoubt.exploring.player import Player
lazy from indoubt.exploring.search import Exploration
lazy from indoubt.gate.switchboard import Call
lazy from indoubt.history.events import (
    Acted,
    Asked,
    Called,
    CalledBack,
    Expected,
    Fate,
    Interrupted,
    Replied,
    Routed,
    Turn,
)
lazy from indoubt.history.log import only
lazy from indoubt.interruption import RunInterrupted
lazy from indoubt.judge.books import Books
lazy from indoubt.judge.common import by_own_values, duplicate, false_claim, outcome, require_quiet
lazy from indoubt.judge.results import Finding, Result, Run
lazy from indoubt.judge.story import Story
lazy from indoubt.no_config.api import run_command
lazy from indoubt.probing.api import probe
lazy from indoubt.probing.results import ProbeResult
lazy from indoubt.report.html.sharing import diagram_styles, html_templates
lazy from indoubt.report.terminal import Terminal
lazy from indoubt.runner.action import Action, Line
lazy from indoubt.scenario import (
    ANSWERS,
    CLOCK,
    COMMITS,
    KEY,
    KILL,
    MOVED_CLOCK,
    RESOLVE,
    STATUS,
    TIMEOUT,
    TOXIPROXY,
    WEBHOOK,
    Need,
    Phase,
    Scenario,
    Subject,
)
lazy from indoubt.vocabulary import (
    FIVE_CHECKS,
    RETRY_ONLINE,
    Answer,
    Damage,
    Policy,
    Resolution,
    Trouble,
    Verdict,
    World,
)

__all__ = [
    "ANSWERS",
    "CLOCK",
    "COMMITS",
    "FIVE_CHECKS",
    "KEY",
    "KILL",
    "MOVED_CLOCK",
    "RESOLVE",
    "RETRY_ONLINE",
    "STATUS",
    "TIMEOUT",
    "TOXIPROXY",
    "WEBHOOK",
    "Acted",
    "Action",
    "Answer",
    "Asked",
    "Books",
    "Call",
    "Called",
    "CalledBack",
    "Config",
    "ConfigError",
    "Damage",
    "Expected",
    "Exploration",
    "Fate",
    "Finding",
    "Inconclusive",
    "Interrupted",
    "Line",
    "Live",
    "LiveAction",
    "Moot",
    "Need",
    "Phase",
    "Player",
    "Policy",
    "ProbeResult",
    "Replied",
    "Resolution",
    "Result",
    "Routed",
    "Run",
    "RunInterrupted",
    "Scenario",
    "Skip",
    "Story",
    "Subject",
    "Terminal",
    "Trouble",
    "Turn",
    "Unanswerable",
    "Verdict",
    "World",
    "by_own_values",
    "diagram_styles",
    "duplicate",
    "explore",
    "false_claim",
    "html_templates",
    "live",
    "load_config",
    "only",
    "outcome",
    "parse_duration",
    "probe",
    "replay",
    "require_quiet",
    "run",
    "run_command",
    "schedule_checks",
    "scratch_folder",
]
