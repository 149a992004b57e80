"""Findings that a team has listed in its config. They are reported, and do not fail the run."""

from collections.abc import Mapping
from dataclasses import replace

from indoubt.judge.results import Result
from indoubt.vocabulary import Verdict

Known = Mapping[str, Mapping[str, str]]  # for one operation: scenario, then kind, then reason


def excuse(result: Result, known: Known) -> Result:
    reasons = known.get(result.scenario, {})
    findings = tuple(replace(finding, known=reasons.get(finding.kind, "")) for finding in result.findings)
    result = replace(result, findings=findings)
    if not all(finding.known for finding in findings):
        return result  # the search stopped at the new finding, so nothing can be said of the listed ones
    if result.reason and result.verdict is not Verdict.SKIPPED:
        if result.blocked_by in known:
            return replace(result, known=f"it cannot be judged until the known {result.blocked_by} finding is fixed")
        # A known finding must not hide that another experiment proved nothing.
        return replace(result, verdict=Verdict.INCONCLUSIVE)
    gone = reasons.keys() - {finding.kind for finding in findings} if result.verdict is not Verdict.SKIPPED else ()
    return replace(
        result,
        known="; ".join(dict.fromkeys(finding.known for finding in findings)),
        stale=tuple(
            f"The known `{kind}` finding of {result.scenario} ({result.subject}) did not reproduce. "
            "If it is fixed, remove it from [[known]]."
            for kind in sorted(gone)
        ),
    )
