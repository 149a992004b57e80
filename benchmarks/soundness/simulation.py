"""One sale at a desk, with no sockets, threads or clock: a provider, a disk, and a service that can be killed."""

from contextlib import contextmanager

from desk import Desk


class Killed(Exception):
    pass


class Blocked(Exception):
    pass


class Simulation:
    """The desk's host. `timing` settles what the contract leaves to chance; see model.TIMINGS."""

    lag = 1

    def __init__(self, design, timing):
        self.design, self.timing = design, timing
        self.effects, self.keys, self.disk = [], {}, {}
        self.said = []  # each answer, with the number of effects at that moment
        self.in_doubt = self.resent = False
        self.unproven = self.resent_unproven = False  # ruled out by a lookup that was true, but came within `lag`
        self.clock = self.sent_at = 0
        self.in_flight = None  # a request that is yet to land
        self.lift()
        self.restart()

    # What an experiment does.

    def fault(self, acts, heard, lookups=False):
        """Until lifted: whether requests reach the provider, what the service hears, and whether lookups work."""
        self.acts, self.heard, self.lookups = acts, heard, lookups

    def lift(self):
        self.fault(True, None, lookups=True)
        self.during_call = None

    def restart(self):
        self.jobs, self.held = [], set()
        self.desk = Desk(self.design, self)
        self.desk.start()
        self.drain()

    def crash(self, applied):
        """The service is left dead."""

        def kill():
            raise Killed

        self.fault(applied, "silence")
        self.during_call = kill
        try:
            self.submit()
        except Killed:
            return
        raise AssertionError("the desk made no call")

    def ask(self, verb, *arguments):
        self.clock += 2 * self.lag * self.timing["slow"]
        answer = getattr(self.desk, verb)("sale", *arguments)
        if verb != "resolve":
            self.said.append((answer, len(self.effects)))
        return answer

    def submit(self, amount=1):
        answer = self.ask("submit", amount)
        self.drain()
        return answer

    def status(self):
        return self.ask("status")

    def quiet(self):
        for _ in range(2):
            self.clock += 2 * self.lag * self.timing["slow"]
            self.desk.sweep()

    def close(self):
        self.lift()
        self.quiet()
        return self.status()

    def drain(self):
        while self.jobs:
            function, arguments = self.jobs.pop(0)
            function(*arguments)

    def land(self):
        request, self.in_flight = self.in_flight, None
        if request:
            self._apply(*request)

    # What the desk uses.

    def load(self):
        return dict(self.disk)

    def save(self, sale, row):
        self.disk[sale] = row

    def now(self):
        return self.clock

    def later(self, function, *arguments):
        self.jobs.append((function, arguments))

    @contextmanager
    def lock(self, name):
        if name in self.held:
            raise Blocked
        self.held.add(name)
        yield
        self.held.discard(name)

    def charge(self, *request):
        self.resent |= self.in_doubt
        self.resent_unproven |= self.unproven
        self.in_doubt, self.sent_at, self.last_request = True, self.clock, request
        heard, acts = self.heard, self.acts
        meanwhile, self.during_call = self.during_call, None
        if heard == "409":  # only a key that the provider is working on is in conflict
            heard = "409" if request[2] in self.keys else "silence"
        if meanwhile and not heard and self.timing["early"]:
            meanwhile, _ = None, meanwhile()
        result = self._apply(*request) if acts else None
        if meanwhile:
            meanwhile()
        self.land()
        if not heard or (heard == "garbage" and self.design["errors"] == "garbage means paid"):
            self.in_doubt = False
        return heard or result

    def find(self, reference):
        if not self.lookups:
            return None
        found = any(effect[0] == reference for effect in self.effects)
        if not found and not self.in_flight:
            self.in_doubt, self.unproven = False, self.clock - self.sent_at <= self.lag
        self.land()
        return found

    def _apply(self, reference, amount, key):
        if key and self.design["provider"] == "keyed":
            if key in self.keys:
                return "paid" if self.keys[key] == (reference, amount) else "failed"
            self.keys[key] = reference, amount
        self.effects.append((reference, amount))
        return "paid"
