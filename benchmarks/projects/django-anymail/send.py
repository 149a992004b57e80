"""Sends one email through Anymail's Amazon SES backend."""

import os
import sys

import django
from django.conf import settings
from django.core.mail import send_mail

url, key = sys.argv[1:]
client = {"endpoint_url": url, "region_name": "us-east-1", "aws_access_key_id": key, "aws_secret_access_key": "any"}
if os.environ["SETUP"] == "corrected":
    client["config"] = {"retries": {"total_max_attempts": 1}}
settings.configure(
    INSTALLED_APPS=["anymail"],
    EMAIL_BACKEND="anymail.backends.amazon_ses.EmailBackend",
    ANYMAIL={"AMAZON_SES_CLIENT_PARAMS": client},
)
django.setup()
send_mail("Receipt", "Thank you.", "shop@example.com", ["ann@example.com"])
