"""Submit and status. Each `has(...)` is another correct design or one flaw; flaws.py says which."""

import os
import time

import store
from traits import LAG, QUIET, WINDOW, caller_has_left, has, later

import providers

_seen = set()  # by this process
handed_over = set()  # to this process's workers


def submit(key, payload):
    if providers.breaker_is_open():
        return "unavailable"
    if has("halts_on_backlog") and len(store.sales("state = 'unknown'")) >= 200:
        return "unavailable"
    if refusal := _held_by_another_key(key, payload):
        return refusal
    if not store.add(key, payload) and (answer := _compare(key, payload)):
        return answer
    sale = store.get(key)
    lease_is_over = time.time() > sale.moved + QUIET * 0.8
    if sale.state == "paid":
        answer = _repeat(sale)
    elif sale.state == "unknown":
        answer = _retry(sale)
    elif sale.state == "sending" and (has("resends_in_flight") or (has("lease_reruns") and lease_is_over)):
        answer = send(key)
    elif sale.state == "sending" and has("overlap_fails"):
        answer = "failed"
    else:
        answer = start(key, "new failed allowed")
    _seen.add(key)
    return answer


def status(key):
    sale = store.get(key)
    if not sale or sale.state == "new":
        return "missing"
    if sale.state == "unknown" and has("first_read_guesses") and key not in _seen:
        _seen.add(key)
        return "failed"
    if sale.state == "unknown" and has("status_conflicts", "status_mumbles"):
        return "conflict" if has("status_conflicts") else "mumble"
    if sale.state == "unknown" and has("status_blames_errors") and sale.payload.get("errored"):
        return "failed"
    if sale.state == "failed" and has("heals") and providers.is_listed(sale):
        return "paid"
    return "paid" if sale.state == "allowed" else sale.state


def start(key, sources):
    if store.move(key, sources, "queued" if has("queue") else "sending"):
        handed_over.add(key)
        return "queued" if has("queue") else send(key)
    return status(key)


def send(key):
    sale = store.get(key)
    if has("announces") and (has("announces_again") or store.claim_receipt(key)):
        providers.mail(sale.payload["email"], f"We are charging {sale.key}")
    reply = providers.act(sale) or (providers.act(sale) if has("client_resends") else None)
    if has("cancels_on_hang_up") and caller_has_left():
        return "sending"
    if reply and has("receipt") and "error" not in reply:
        send_receipt(sale)
    if reply and has("survey"):
        providers.mail(sale.payload["email"], "How did we do?", None if has("survey_unkeyed") else f"survey {key}")
    if reply:
        state = "paid" if "error" not in reply or has("any_reply_means_paid") else "failed"
        state = "unknown" if state == "failed" and has("parks_declines") else state
    else:
        state = "failed" if has("error_means_failed") else "paid" if has("error_means_paid") else "unknown"
    if not reply and has("requeues"):
        state = "queued"
    if not reply and has("status_blames_errors", "key_per_error"):
        store.set_payload(key, sale.payload | {"errored": True})
    store.move(key, "sending", state)
    return state


def send_receipt(sale):
    if has("receipt_unclaimed") or store.claim_receipt(sale.key):
        providers.mail(sale.payload["email"], f"Receipt for {sale.key}")


def _held_by_another_key(key, payload):
    guarded = {"paid": "paid", "sending": "sending", "unknown": "refused"}
    if has("order_free_when_unknown"):
        del guarded["unknown"]
    if has("order_free_when_paid"):
        del guarded["paid"]
    others = store.sales("key != ? AND json_extract(payload, '$.order') = ?", key, payload.get("order"))
    return next((guarded[other.state] for other in others if other.state in guarded), None)


def _compare(key, payload):
    sale = store.get(key)
    changed = [name for name in payload if payload[name] != sale.payload[name] and not has(f"ignores_{name}")]
    if not changed or (has("compares_in_memory") and key not in _seen) or (has("cache_skips_compare") and key in _seen):
        return None
    if has("new_payload_acts", "acts_then_conflicts"):
        store.set_payload(key, payload)
    if has("new_payload_acts", "acts_then_conflicts", "new_payload_repeats_old", "repeats_old_then_conflicts"):
        store.move(key, "paid", "new", new_attempt=True)
        answer = start(key, "new")
        return "conflict" if has("acts_then_conflicts", "repeats_old_then_conflicts") else answer
    return "error" if has("conflict_crashes") else "failed" if has("conflict_declines") else "conflict"


def _repeat(sale):
    restarted = sale.pid != os.getpid()
    if has("repeat_acts") or (has("dedupes_in_memory") and restarted and sale.key not in _seen):
        return start(sale.key, "paid")
    if has("repeat_acts_later"):
        later(providers.act, sale)
    if has("repeat_unsettles"):
        store.move(sale.key, "paid", "unknown")
    if has("repeat_conflicts") or (has("digest_lost") and restarted):
        return "conflict"
    return "failed" if has("repeat_declines") else "paid"


def _retry(sale):
    if has("lookup"):
        asked = time.time()
        listed = providers.is_listed(sale)
        if listed:
            store.move(sale.key, "unknown", "paid")
            return "paid"
        if listed is None and has("trusts_failed_lookup"):
            return start(sale.key, "unknown")
        if listed is False and (asked > sale.moved + LAG or has("trusts_empty_lookup")):
            return start(sale.key, "unknown")
        return "refused"
    if has("keyed") and not has("trusts_key_for_ever") and store.now() > sale.born + WINDOW:
        return "refused"
    if has("keyed", "at_least_once", "retry_resends", "worker_looks_up"):
        answer = start(sale.key, "unknown")
        return "paid" if has("retry_hides_errors") else answer
    if has("retry_gives_up"):
        store.move(sale.key, "unknown", "dropped")
        return "dropped"
    words = {"retry_says_paid": "paid", "retry_says_failed": "failed", "retry_says_conflict": "conflict"}
    words |= {"retry_crashes": "error", "retry_says_queued": "queued", "retry_mumbles": "mumble"}
    return next((word for trait, word in words.items() if has(trait)), "refused")
