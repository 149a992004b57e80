"""What a sync of one of SQLite's files means. Most come before the commit is made."""

import struct
from pathlib import Path

_WAL_HEADER, _FRAME_HEADER, _JOURNAL_HEADER = 32, 24, 28


def is_spent_journal(path: Path) -> bool:
    """The TRUNCATE and PERSIST modes commit by emptying the journal or zeroing its header."""
    try:
        with path.open("rb") as journal:
            return not any(journal.read(_JOURNAL_HEADER))
    except OSError:
        return False


def last_wal_commit(path: Path) -> bytes | None:
    """The header of the log's last commit frame. The sync of a new log has none, and a checkpoint's no new one."""
    last = None
    try:
        with path.open("rb") as log:
            if len(header := log.read(_WAL_HEADER)) < _WAL_HEADER:
                return None
            (page_size,), salt = struct.unpack_from(">I", header, 8), header[16:24]
            while (frame := log.read(_FRAME_HEADER))[8:16] == salt:
                last = frame if any(frame[4:8]) else last
                log.seek(page_size, 1)
    except OSError:
        return None
    return last
