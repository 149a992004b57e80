"""What a run concludes."""

from dataclasses import dataclass, field, replace

from indoubt.history.log import History
from indoubt.vocabulary import FIVE_CHECKS, Verdict

# The ledger alone proves these, whatever else shared the round.
IRREFUTABLE = ("duplicate", "grant_reused", "missettled")
UNFINISHED = "The run was interrupted before this was finished."


@dataclass(frozen=True)
class Finding:
    kind: str
    message: str
    fix: str
    action: int
    evidence: tuple[int, ...]  # places in the history
    known: str = ""  # the config's reason for accepting it


@dataclass(frozen=True)
class Result:
    scenario: str
    subject: str
    verdict: Verdict
    findings: tuple[Finding, ...] = ()
    reason: str = ""  # why it is inconclusive or skipped
    detail: str = ""
    notes: tuple[str, ...] = ()
    experiments: int = 0
    watched: float = 0.0  # seconds for which the ledger was watched after the last step
    repeat: str = ""  # the command that runs it again
    blocked_by: str = ""  # the scenario whose finding keeps this one from being judged
    known: str = ""  # why it does not fail the run, although it is a fail or inconclusive
    stale: tuple[str, ...] = ()  # about listed findings that did not reproduce

    def unfinished(self) -> Result:
        """Its findings stand, and nothing else does."""
        verdict = Verdict.FAIL if self.findings else Verdict.INCONCLUSIVE
        return replace(self, verdict=verdict, reason=UNFINISHED, detail="", blocked_by="", watched=0.0)


@dataclass
class Run:
    config: str
    results: list[Result]
    history: History
    service_starts: int = 0
    seconds: float = 0.0
    required: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    stopped: str = ""  # why no fault was injected
    stopped_detail: str = ""
    interrupted: bool = False

    @property
    def checks_run(self) -> int:
        """How many of the five checks were tried on some operation."""
        finished = (result for result in self.results if result.reason != UNFINISHED)
        tried = {result.scenario for result in finished if result.verdict is not Verdict.SKIPPED}
        return 0 if self.stopped else len(tried & set(FIVE_CHECKS))

    def wrongly_skipped(self, result: Result) -> bool:
        return result.verdict is Verdict.SKIPPED and result.scenario in self.required

    @property
    def exit_status(self) -> int:
        if self.interrupted:
            return 130
        verdicts = {Verdict.PASS if result.known else result.verdict for result in self.results}
        if Verdict.FAIL in verdicts:
            return 1
        unsure = self.stopped or Verdict.INCONCLUSIVE in verdicts or any(map(self.wrongly_skipped, self.results))
        return 3 if unsure or Verdict.PASS not in verdicts else 0
