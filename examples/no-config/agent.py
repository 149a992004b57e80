"""An agent loop on the official openai SDK, with one tool that sends mail.

Flawed: its key is a hash of what the model wrote, and a model words things differently each time.
With --key-by-task, the key is the task and the recipient, which the model does not choose anew.
"""

import argparse
import hashlib
import json
from urllib.error import HTTPError
from urllib.request import Request, urlopen

from openai import OpenAI

parser = argparse.ArgumentParser()
parser.add_argument("--task", required=True, help="the same when a task is run again")
parser.add_argument("--openai", help="the base URL, if not the SDK's own")
parser.add_argument("--resend", required=True)
parser.add_argument("--key-by-task", action="store_true")
options = parser.parse_args()

PARAMETERS = {"type": "object", "properties": {name: {"type": "string"} for name in ("to", "subject", "text")}}
TOOLS = [{"type": "function", "function": {"name": "send_email", "parameters": PARAMETERS}}]


def send_email(to, subject, text):
    identity = [options.task, to] if options.key_by_task else [options.task, to, subject, text]
    headers = {
        "Authorization": "Bearer re_test",
        "Content-Type": "application/json",
        "Idempotency-Key": hashlib.sha256(json.dumps(identity).encode()).hexdigest(),
    }
    email = {"from": "support@example.com", "to": to, "subject": subject, "text": text}
    try:
        urlopen(Request(f"{options.resend}/emails", json.dumps(email).encode(), headers), timeout=10).close()
    except HTTPError as error:
        if error.code == 409 and json.load(error)["name"] == "invalid_idempotent_request":
            return "already sent, in other words"
        raise
    return "sent"


client = OpenAI(base_url=options.openai, api_key="sk-test")
messages = [{"role": "user", "content": "Tell ann@example.com that her refund is on its way."}]
while True:
    reply = client.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS).choices[0].message
    if not reply.tool_calls:
        break
    messages.append(reply)
    for call in reply.tool_calls:
        result = send_email(**json.loads(call.function.arguments))
        messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
print(reply.content)
