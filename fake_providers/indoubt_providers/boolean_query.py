"""AND, OR, NOT and parentheses around the conditions of a provider's own search language."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NoReturn

from .errors import ErrorKind, Refusal
from .outbox import Sent

MAX_TOKENS = 200  # which also bounds the depth of the recursion

Test = Callable[[Sent], bool]


class Query:
    def __init__(self, tokens: Iterable[str], condition: Callable[[Query], Test], error: ErrorKind) -> None:
        self._tokens = deque(tokens)
        self._condition = condition
        self.error = error

    def parse(self) -> Test:
        if len(self._tokens) > MAX_TOKENS:
            self.refuse(f"it has more than {MAX_TOKENS} words")
        test = self._any() if self._tokens else lambda sent: True
        if self._tokens:
            self.refuse(f"{self._tokens[0]!r} is out of place")
        return test

    def take(self) -> str:
        return self._tokens.popleft() if self._tokens else self.refuse("it ends too early")

    def skip(self, token: str) -> bool:
        return bool(self._tokens and self._tokens[0] == token and self.take())

    def expect(self, token: str) -> None:
        if not self.skip(token):
            self.refuse(f"{token!r} is missing")

    def refuse(self, cause: str) -> NoReturn:
        raise Refusal(self.error, f"The query cannot be read: {cause}.")

    def _any(self) -> Test:
        alternatives = [self._all()]
        while self.skip("OR"):
            alternatives.append(self._all())
        return lambda sent: any(test(sent) for test in alternatives)

    def _all(self) -> Test:
        tests = [self._one()]
        while self.skip("AND") or (self._tokens and self._tokens[0] not in ("OR", ")")):
            tests.append(self._one())
        return lambda sent: all(test(sent) for test in tests)

    def _one(self) -> Test:
        if self.skip("NOT"):
            return negated(self._one())
        if not self.skip("("):
            return self._condition(self)
        test = self._any()
        self.expect(")")
        return test


def negated(test: Test) -> Test:
    return lambda sent: not test(sent)
