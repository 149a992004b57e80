"""The two commands that django-mailer has cron run."""

from django.core.management import call_command
from mail_site import BACKEND, DATA, SETUP, start

start(
    "mailer",
    EMAIL_BACKEND="mailer.backend.DbBackend",
    MAILER_EMAIL_BACKEND=BACKEND,
    MAILER_LOCK_PATH=str(DATA / "send_mail"),
    MAILER_USE_FILE_LOCK=SETUP == "defaults",
)
call_command("retry_deferred")
call_command("send_mail")
