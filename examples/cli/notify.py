"""Send a notice once, however many copies of this command run. Each notice is one file."""

import argparse
import fcntl
import hashlib
import json
import os
import sys
from http.client import HTTPException
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

EXIT = {"sent": 0, "unsent": 10, "ambiguous": 11, "blocked": 12, "mismatch": 13, "absent": 14}

Notice = dict[str, str]


def read(path: Path) -> Notice | None:
    return json.loads(path.read_text()) if path.exists() else None


def write(path: Path, notice: Notice) -> None:
    """Replace the file in one step, and make both its contents and its name durable."""
    draft = path.with_suffix(".tmp")
    with draft.open("w") as file:
        json.dump(notice, file)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


def transmit(path: Path, notice: Notice) -> str:
    write(path, notice | {"state": "ambiguous"})  # stays true unless a reply says otherwise
    mail = {"from": "ops@example.com", "to": notice["to"], "subject": "Notice", "text": notice["text"]}
    headers = {"Authorization": "Bearer " + os.environ["RESEND_KEY"], "Content-Type": "application/json"}
    try:
        with urlopen(Request(os.environ["RESEND_URL"] + "/emails", json.dumps(mail).encode(), headers), timeout=5):
            state = "sent"
    except HTTPError as error:
        state = "unsent" if error.code < 500 else "ambiguous"
    except OSError, HTTPException:
        state = "ambiguous"
    write(path, notice | {"state": state})
    return state


def send(path: Path, to: str, text: str) -> str:
    notice = read(path) or {"to": to, "text": text, "state": "unsent"}
    if (notice["to"], notice["text"]) != (to, text):
        return "mismatch"
    if notice["state"] == "ambiguous":
        return "blocked"
    return transmit(path, notice) if notice["state"] == "unsent" else "sent"


def resolve(path: Path, verdict: str) -> str:
    notice = read(path)
    if notice is None:
        return "absent"
    if notice["state"] != "ambiguous":
        return notice["state"]
    if verdict == "again":
        return "blocked" if "repeated" in notice else transmit(path, notice | {"repeated": "yes"})
    write(path, notice | {"state": verdict})
    return verdict


def main() -> str:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", help="identifies the notice across runs")
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("show")
    commands.add_parser("resolve").add_argument("verdict", choices=["sent", "unsent", "again"])
    sender = commands.add_parser("send")
    sender.add_argument("--to", required=True)
    sender.add_argument("--text", required=True)
    args = parser.parse_args()

    path = Path(os.environ["SPOOL"], hashlib.sha256(args.name.encode()).hexdigest() + ".json")
    if args.command == "show":
        return (read(path) or {"state": "absent"})["state"]
    # The lock dies with its holder, so whoever gets it and reads "ambiguous" knows that no reply is coming.
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        return send(path, args.to, args.text) if args.command == "send" else resolve(path, args.verdict)


if __name__ == "__main__":
    outcome = main()
    print(f"notice {outcome}")
    sys.exit(EXIT[outcome])
