"""Anymail's Resend backend, with an idempotency key that is stored with the queued message."""

from anymail.backends import resend


class EmailBackend(resend.EmailBackend):
    def build_message_payload(self, message, defaults):
        # A queue may make a new Message-ID for each attempt, and Resend refuses a changed payload under a used key.
        message.extra_headers.pop("Message-ID", None)
        payload = super().build_message_payload(message, defaults)
        payload.headers["Idempotency-Key"] = message.extra_headers["X-Receipt"]
        return payload
