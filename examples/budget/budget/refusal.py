"""Every way of saying no has a code of its own, so that a caller can tell a duplicate from a failure."""


class Refusal(Exception):
    def __init__(self, status: int, code: str) -> None:
        super().__init__(code)
        self.status, self.code = status, code
