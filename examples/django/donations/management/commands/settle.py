from argparse import ArgumentParser
from uuid import UUID

from django.core.management.base import BaseCommand
from donations.models import Donation


class Command(BaseCommand):
    help = "Record what Stripe's dashboard shows for an unverified donation."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("donor")
        parser.add_argument("token", type=UUID)
        parser.add_argument("verdict", choices=["received", "missed", "repeatable"])

    def handle(self, donor: str, token: UUID, verdict: str, **options: object) -> None:
        row = Donation.objects.filter(donor__username=donor, token=token, state="unverified")
        if verdict == "repeatable":  # received, and the donor's next submit charges again under a new key
            changed = row.filter(round=1).update(state=verdict, round=2)
        else:
            changed = row.update(state=verdict)
        self.stdout.write("Settled." if changed else "Nothing to settle.")
