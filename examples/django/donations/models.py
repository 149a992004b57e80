import json
import time
from datetime import timedelta
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from django.conf import settings
from django.db import models
from django.utils import timezone


class Donation(models.Model):
    donor = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT)
    token = models.UUIDField()
    amount = models.PositiveIntegerField()
    currency = models.CharField(max_length=3)
    state = models.CharField(max_length=16, default="draft")
    round = models.PositiveIntegerField(default=1)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        unique_together = ("donor", "token")

    def collect(self) -> bool:
        """Charge, or repeat the charge under its key. False if the key is too old to rely on."""
        row = Donation.objects.filter(pk=self.pk)
        row.filter(state__in=["draft", "missed", "repeatable"]).update(state="unverified", sent_at=timezone.now())
        self.refresh_from_db()
        if self.state == "unverified":
            if timezone.now() - self.sent_at > timedelta(seconds=settings.STRIPE_WINDOW / 2):
                return False
            if outcome := self.call_stripe():
                row.filter(round=self.round).update(state=outcome)
            self.refresh_from_db()
        return True

    def call_stripe(self) -> str | None:
        form = {"amount": self.amount, "currency": self.currency, "payment_method": "pm_card_visa"}
        headers = {
            "Authorization": f"Bearer {settings.STRIPE_KEY}",
            # Two donors may pick the same token, so the donor is part of the key.
            "Idempotency-Key": f"{self.donor_id}:{self.token}:{self.round}",
        }
        body = urlencode(form | {"confirm": "true"}).encode()
        for _ in range(20):
            try:
                with urlopen(Request(f"{settings.STRIPE_URL}/v1/payment_intents", body, headers), timeout=5) as r:
                    return "received" if json.load(r)["status"] == "succeeded" else None
            except HTTPError as error:
                if error.code != 409:
                    return "declined" if error.code == 402 else None
            except OSError, HTTPException, ValueError:
                return None
            time.sleep(0.05)  # 409: Stripe is still working on an earlier request with this key
        return None
