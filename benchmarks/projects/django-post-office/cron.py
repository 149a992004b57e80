"""The command that django-post-office has cron run."""

from datetime import timedelta

from django.core.management import call_command
from mail_site import BACKEND, DATA, SETUP, start

retries = {} if SETUP == "defaults" else {"MAX_RETRIES": 10, "RETRY_INTERVAL": timedelta(0)}
start(
    "post_office", EMAIL_BACKEND="post_office.EmailBackend", POST_OFFICE={"BACKENDS": {"default": BACKEND}, **retries}
)
call_command("send_queued_mail", lockfile=str(DATA / "post_office"))
