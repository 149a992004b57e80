"""What the till does by itself: at start-up, and in the background."""

import os
import time

import selling
import store
from traits import QUIET, has, later

import providers


def _is_alive(pid):
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True


def at_start():
    for sale in store.sales("state = 'sending'"):
        if _is_alive(sale.pid) or has("stays_in_flight"):
            continue
        if has("attempt_in_memory"):
            store.forget(sale.key)
            continue
        guess = "failed" if has("crash_means_failed") else "paid" if has("crash_means_paid") else "unknown"
        store.move(sale.key, "sending", "queued" if has("requeues") else guess)
        if has("resends_at_start") or (has("searches_then_resends") and providers.search(sale)):
            providers.act(sale)
        if has("receipt_at_start") and sale.receipt:
            providers.mail(sale.payload["email"], f"Receipt for {sale.key}")
        if has("alerts"):
            providers.mail("operator@example.com", f"Look into {sale.key} for {sale.payload.get('email')}")
        if has("timer_decides"):
            later(store.move, sale.key, "unknown", "failed")


def work():
    while True:
        for sale in store.sales("state = 'queued'"):
            if has("queue_in_memory") and sale.key not in selling.handed_over:
                continue
            if store.move(sale.key, "queued", "sending"):
                if has("worker_looks_up") and providers.is_listed(sale) is not False:
                    store.move(sale.key, "sending", "paid" if providers.is_listed(sale) else "unknown")
                elif selling.send(sale.key) == "queued":
                    time.sleep(QUIET / 10)
        time.sleep(0.02)


def sweep():
    """Some time after the provider answers again, it settles each unknown without reading the answer."""
    swept = set()
    while True:
        for sale in store.sales("state = 'unknown'"):
            if sale.key not in swept and providers.is_listed(sale) is not None:
                swept.add(sale.key)
                later(store.move, sale.key, "unknown", "paid" if has("sweep_says_paid") else "failed")
        time.sleep(QUIET / 10)


def resend():
    while True:
        for sale in store.sales("state = 'unknown' AND attempt = 0"):
            if store.move(sale.key, "unknown", "unknown", new_attempt=True):
                providers.act(sale)
        time.sleep(QUIET / 10)


def recover(trusts_absence=False):
    for sale in store.sales("state = 'unknown'"):
        listed = providers.is_listed(sale)
        if listed and not has("recover_ignores_answer"):
            store.move(sale.key, "unknown", "paid")
        is_absent = listed is False or (listed is None and has("old_and_unasked_fails"))
        if is_absent and trusts_absence and not has("absence_never_decides"):
            store.move(sale.key, "unknown", "failed")


def clock():
    """A day has passed, so no request can still land."""
    for sale in store.sales("state = 'unknown' AND born < ?", store.now() - 7 * 24 * 3600):
        if has("clean_up_fails"):
            store.move(sale.key, "unknown", "failed")
        if has("clean_up_pays"):
            store.move(sale.key, "unknown", "paid")
        if has("clean_up_deletes"):
            store.forget(sale.key)
    if not has("never_asks"):
        recover(trusts_absence=True)


def unknowns():
    keys = [sale.key for sale in store.sales("1" if has("lists_decided") else "state = 'unknown'")]
    return keys[:100] if has("lists_one_page") else keys
