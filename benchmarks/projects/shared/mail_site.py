"""A Django site with two receipts in its mail queue. Arguments: a data folder, then where the mail goes."""

import os
import sys
from pathlib import Path

import django
from django.conf import settings
from django.core.mail import EmailMessage
from django.core.management import call_command

SETUP = os.environ["SETUP"]
DATA = Path(sys.argv[1])

if SETUP == "corrected":
    BACKEND = "keyed_resend.EmailBackend"
    PROVIDER = {"ANYMAIL": {"RESEND_API_URL": sys.argv[2], "RESEND_API_KEY": sys.argv[3]}}
else:
    BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    PROVIDER = {"EMAIL_HOST": sys.argv[2], "EMAIL_PORT": int(sys.argv[3])}


def start(app, **app_settings):
    """The first start makes the tables and queues the receipts."""
    database = DATA / "site.db"
    is_new = not database.exists()
    settings.configure(
        INSTALLED_APPS=[app],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": database}},
        MIGRATION_MODULES={app: None},  # tables straight from the models, which is quicker
        TEMPLATES=[{"BACKEND": "django.template.backends.django.DjangoTemplates"}],
        **PROVIDER,
        **app_settings,
    )
    django.setup()
    if is_new:
        call_command("migrate", run_syncdb=True, verbosity=0)
        for name in ("ann", "bob"):
            headers = {"X-Receipt": f"receipt-{name}"}
            EmailMessage("Receipt", "Thank you.", "shop@example.com", [f"{name}@example.com"], headers=headers).send()
