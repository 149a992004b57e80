"""Sends one email through Amazon SES."""

import os
import sys

import boto3
from botocore.config import Config

url, key = sys.argv[1:]
config = Config(retries={"total_max_attempts": 1}) if os.environ["SETUP"] == "corrected" else None
ses = boto3.client(
    "sesv2", "us-east-1", endpoint_url=url, aws_access_key_id=key, aws_secret_access_key="any", config=config
)
ses.send_email(
    FromEmailAddress="shop@example.com",
    Destination={"ToAddresses": ["ann@example.com"]},
    Content={"Simple": {"Subject": {"Data": "Receipt"}, "Body": {"Text": {"Data": "Thank you."}}}},
)
