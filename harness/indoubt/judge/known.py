"""Findings that a team has listed in its config. They are reported, and do not fail the run."""

from collections.abc import Sequence
from dataclasses import replace

from indoubt.config.config import Config
from indoubt.judge.results import Result
from indoubt.vocabulary import Verdict


def excuse(results: Sequence[Result], config: Config) -> list[Result]:
    excused = {(one.scenario, one.subject): _excuse(one, config) for one in results}
    for entry in config.document.known:
        keys = [(entry.scenario, subject) for subject in ([entry.subject] if entry.subject else config.subjects)]
        covered = [excused[key] for key in keys if key in excused and excused[key].verdict is not Verdict.SKIPPED]
        # The search stops at a new finding, so only a result with none can show that a listed one is gone.
        searched = all(one.verdict is Verdict.PASS or (one.findings and one.known) for one in covered)
        if not (covered and searched and all(key in excused for key in keys)):
            continue
        found = {finding.kind for one in covered for finding in one.findings}
        where = entry.scenario + (f" ({entry.subject})" if entry.subject else "")
        stale = [
            f"The known `{kind}` finding of {where} did not reproduce. If it is fixed, remove it from [[known]]."
            for kind in entry.kind
            if kind not in found
        ]
        excused[covered[0].scenario, covered[0].subject] = replace(covered[0], stale=(*covered[0].stale, *stale))
    return list(excused.values())


def _excuse(result: Result, config: Config) -> Result:
    known = config.known(result.subject)
    reasons = known.get(result.scenario, {})
    findings = tuple(replace(finding, known=reasons.get(finding.kind, "")) for finding in result.findings)
    result = replace(result, findings=findings)
    if result.verdict is Verdict.SKIPPED or not all(finding.known for finding in findings):
        return result
    if not result.reason:
        return replace(result, known="; ".join(dict.fromkeys(finding.known for finding in findings)))
    if result.blocked_by in known:
        return replace(result, known=f"it cannot be judged until the known {result.blocked_by} finding is fixed")
    return replace(result, verdict=Verdict.INCONCLUSIVE)  # a known finding must not hide what proved nothing
