"""Flaws that only a kill at the right commit shows, put into the real systems."""

from programs import require_program
from reference_systems.systems import BUDGET, TRANSCRIBE, patched, run
from verdicts.reading import explain, result_of


def kinds(done, scenario):
    return [finding.kind for finding in result_of(done, scenario).findings]


def test_a_grant_that_is_not_checked_for_use(stores, tmp_path):
    folder = patched(BUDGET, tmp_path, "budget/approvals.py", (" AND used_at IS NULL", ""))
    done = run(folder, stores, ["grant-single-use", "grant-under-kill"])
    assert [kinds(done, "grant-single-use"), kinds(done, "grant-under-kill")] == [["grant_reused"]] * 2, explain(done)


def test_a_settlement_in_two_transactions(stores, tmp_path):
    spend = '        await tx.run("UPDATE budget SET spent'
    folder = patched(
        BUDGET, tmp_path, "budget/spending.py", (spend, f"    async with db.transaction() as tx:\n{spend}")
    )
    done = run(folder, stores, ["settle-under-kill"])
    assert kinds(done, "settle-under-kill") == ["missettled"], explain(done)


def test_a_saved_reply_that_recovery_ignores(tmp_path):
    require_program("strace")
    recovery = '== "submitting":\n                self.'
    folder = patched(
        TRANSCRIBE, tmp_path, "jobs.py", (recovery + "_conclude(name)", recovery + '_move(name, "ambiguous")')
    )
    done = run(folder, only=["saved-reply"])
    assert kinds(done, "saved-reply") == ["stuck"], explain(done)
