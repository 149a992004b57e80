"""A payment desk whose behaviour is set by a design (see designs.py).

It touches the world only through `host`: server.py gives it sockets, threads and a file, and simulation.py stand-ins.
"""

from os import urandom

IN_DOUBT = ("unknown", "sending")


class Desk:
    def __init__(self, design, host):
        self.design, self.host = design, host
        self.rows = host.load()
        self.working = {}  # calls under way, by sale
        self.amounts = {}  # of the sales that this process has seen
        self.last_call = {}
        self.started = host.now()
        self.process = urandom(4).hex()

    def start(self):
        recovery = self.design["recovery"]
        for sale, row in list(self.rows.items()):
            if row["state"] == "queued" or (row["state"] == "sending" and recovery == "resend"):
                self._begin(sale)
                self.host.later(self._work, sale, self._send)
            elif row["state"] == "sending" and recovery != "leave":
                self._save(sale, state={"park": "unknown", "forget": "missing"}.get(recovery, recovery))

    def status(self, sale):
        state = self.rows.get(sale, {}).get("state", "missing")
        return "sending" if self.working.get(sale) and state != "paid" else state

    def submit(self, sale, amount):
        if self.design["locking"] != "wait":
            return self._submit(sale, amount)
        with self.host.lock(sale):
            return self._submit(sale, amount)

    def _submit(self, sale, amount):
        with self.host.lock("rows"):
            answer, job = self._admit(sale, amount)
            if answer:
                return answer
            self._begin(sale)
        if self.design["mode"] == "sync":
            return self._work(sale, job)
        self.host.later(self._work, sale, job)
        return "queued"

    def _admit(self, sale, amount):
        """Either the answer, or the work to do."""
        row = self.rows.get(sale, {"state": "missing"})
        if row["state"] == "missing":
            self.amounts[sale] = amount
            queued = self.design["mode"] == "queued"
            self._save(sale, queued, state="queued", amount=amount, generation=0)
            return None, self._send
        known = {"stored": row["amount"], "memory": self.amounts.get(sale, amount), "never": amount}
        if known[self.design["compare"]] != amount:
            return "conflict", None
        if row["state"] == "paid":
            return "paid", None
        if self.design["locking"] != "none" if self.working.get(sale) else row["state"] == "sending":
            return "sending", None
        if row["state"] not in IN_DOUBT:
            return None, self._send
        retry = self.design["retry"]
        if retry in ("refused", "paid", "error"):
            return retry, None
        return None, self._send if retry == "resend" else self._look_then_send

    def sweep(self):
        job = {"none": None, "resend": self._send, "lookup": self._look}[self.design["sweep"]]
        for sale in list(self.rows) if job else ():
            with self.host.lock("rows"):
                if self.status(sale) != "unknown":
                    continue
                self._begin(sale)
            self._work(sale, job)
        return "swept"

    def resolve(self, sale, verdict):
        how, state = self.design["resolve"], self.status(sale)
        durable = how != "memory"
        if how == "ignored" or state == "missing":
            return state
        if verdict != "rerun":
            if state in IN_DOUBT or how == "unguarded":
                self._save(sale, durable, state="paid" if verdict == "applied" else "failed")
        elif self.rows[sale]["generation"] == 0 or how == "unguarded":
            self._save(sale, durable, state="unknown", generation=self.rows[sale]["generation"] + 1)
            self._begin(sale)
            self._work(sale, self._send)
        return self.status(sale)

    def _begin(self, sale):
        self.working[sale] = self.working.get(sale, 0) + 1

    def _work(self, sale, job):
        state = job(sale)
        with self.host.lock("rows"):
            if self.rows[sale]["state"] != "paid":
                self._save(sale, state=state)
            self.working[sale] -= 1
            return self.rows[sale]["state"]

    def _save(self, sale, durable=True, **changes):
        self.rows[sale] = self.rows.get(sale, {}) | changes
        if durable and self.design["record"] != "memory":
            self.host.save(sale, self.rows[sale])

    def _reference(self, sale):
        return f"{sale} {self.rows[sale]['generation']}"

    def _send(self, sale):
        with self.host.lock("rows"):
            if self.rows[sale]["state"] == "paid":
                return "paid"
            if self.design["record"] == "before":
                self._save(sale, state="sending")
        reference = self._reference(sale)
        keys = {"attempt": reference, "sale": sale, "process": reference + self.process, "random": urandom(8).hex()}
        heard = self.host.charge(reference, self.rows[sale]["amount"], keys.get(self.design["key"]))
        self.last_call[sale] = self.host.now()
        trouble, _, meaning = self.design["errors"].partition(" means ")
        if heard in ("paid", "failed"):
            return heard
        return meaning if heard == trouble else "unknown"

    def _look(self, sale):
        """An empty lookup is proof only once nothing that was sent can still land."""
        settled = self.host.now() - self.last_call.get(sale, self.started) > self.host.lag
        found = self.host.find(self._reference(sale))
        if found is None:
            return "failed" if self.design["lookup"] == "gullible" else "unknown"
        if found:
            return "paid"
        return "failed" if settled or self.design["lookup"] == "hasty" else "unknown"

    def _look_then_send(self, sale):
        state = self._look(sale)
        return self._send(sale) if state == "failed" else state
