"""A job's states: preparing, submitting, then completed, not-billed or ambiguous. Only a person ends ambiguous."""

import fcntl
import hashlib
import json
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SCHEMA = """
CREATE TABLE IF NOT EXISTS jobs (name TEXT PRIMARY KEY, digest TEXT NOT NULL, state TEXT NOT NULL, transcript TEXT);
CREATE TABLE IF NOT EXISTS outbox (job TEXT PRIMARY KEY REFERENCES jobs, reply BLOB NOT NULL);
"""
_MAY_PAY = ("preparing", "not-billed", "rerun-allowed")


class Jobs:
    def __init__(self, home: Path) -> None:
        self._locks = home / "locks"
        self._locks.mkdir(parents=True, exist_ok=True)
        self._db = sqlite3.connect(home / "jobs.db", timeout=60)
        self._db.executescript(_SCHEMA)

    def run(self, name: str, audio: Path, prompt: str) -> str:
        recording = audio.read_bytes()
        digest = hashlib.sha256(hashlib.sha256(recording).digest() + prompt.encode()).hexdigest()
        with self._owning(name):
            self._commit("INSERT OR IGNORE INTO jobs VALUES (?, ?, 'preparing', NULL)", name, digest)
            if self._value("SELECT digest FROM jobs WHERE name = ?", name) != digest:
                return "conflict"
            if (state := self._state(name)) not in _MAY_PAY:
                return "refused" if state == "ambiguous" else state
            self._submit(name, f"{_slug(name)}{audio.suffix}", recording, prompt)
            return self._state(name)

    def show(self, name: str) -> str:
        if self._state(name) == "submitting":
            with suppress(BlockingIOError), self._owning(name, wait=False):
                return self._state(name)
        return self._state(name)

    def transcript(self, name: str) -> str | None:
        return self._value("SELECT transcript FROM jobs WHERE name = ?", name)

    def ambiguous(self) -> list[str]:
        rows = self._db.execute("SELECT name FROM jobs WHERE state IN ('submitting', 'ambiguous') ORDER BY rowid")
        return [name for (name,) in rows.fetchall() if self.show(name) == "ambiguous"]

    def resolve(self, name: str, verdict: str) -> str:
        """A verdict given twice changes nothing. An accepted loss can still be turned into a paid rerun."""
        with self._owning(name):
            if (state := self._state(name)) == "ambiguous" or (state, verdict) == ("billed-lost", "rerun-allowed"):
                self._move(name, verdict)
            return self._state(name)

    def _submit(self, name: str, filename: str, recording: bytes, prompt: str) -> None:
        import provider  # only the paid path needs an HTTP client

        before = self._state(name)
        self._move(name, "submitting")  # on disk before the request leaves
        try:
            reply = provider.transcribe(filename, recording, prompt)
        except provider.NotBilled as error:
            print(error, file=sys.stderr)
            self._move(name, before if before == "rerun-allowed" else "not-billed")
            return
        except provider.NoAnswer as error:
            print(error, file=sys.stderr)
        else:
            # It is paid for, so it is saved before anything that could fail, parsing included.
            self._commit("INSERT OR REPLACE INTO outbox VALUES (?, ?)", name, reply)
        self._conclude(name)

    def _conclude(self, name: str) -> None:
        """Ends `submitting` when no reply is on its way any more."""
        reply = self._value("SELECT reply FROM outbox WHERE job = ?", name)
        try:
            text = json.loads(reply or "")["text"]
        except ValueError:  # no reply, or one that cannot be read
            self._move(name, "ambiguous")
        else:
            self._commit("UPDATE jobs SET state = 'completed', transcript = ? WHERE name = ?", text, name)

    @contextmanager
    def _owning(self, name: str, wait: bool = True) -> Iterator[None]:
        """The lock dies with its holder, so a job that its new owner finds `submitting` was cut short."""
        with (self._locks / _slug(name)).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            if self._state(name) == "submitting":
                self._conclude(name)
            yield

    def _state(self, name: str) -> str:
        return self._value("SELECT state FROM jobs WHERE name = ?", name) or "absent"

    def _move(self, name: str, state: str) -> None:
        self._commit("UPDATE jobs SET state = ? WHERE name = ?", state, name)

    def _value(self, query: str, name: str) -> str | None:
        return next((value for (value,) in self._db.execute(query, [name]).fetchall()), None)

    def _commit(self, statement: str, *values: object) -> None:
        with self._db:
            self._db.execute(statement, values)


def _slug(name: str) -> str:
    return "".join(letter if letter.isalnum() or letter == "-" else f"_{ord(letter):x}_" for letter in name)
