"""A `retry` that is left running while the gate does something to its call."""

from indoubt.runner.dispatch import Dispatch
from indoubt.vocabulary import Answer


class Resend(Dispatch):
    @property
    def _step(self) -> str:
        return "retry"

    @property
    def failed(self) -> bool:
        """Only `accepted` promises a call: any other answer to a retry may come from what the service has stored."""
        return self.performed is not None and not self.was_accepted

    @property
    def was_answered_from_store(self) -> bool:
        """If it made no call, that was the service's choice, and no sign that the service is crowded."""
        return self.failed and self.performed is not None and self.performed.reply.answer is not Answer.SILENT
