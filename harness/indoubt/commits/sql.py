"""Which of a PostgreSQL client's statements commit a write, told from their text."""

import re
from dataclasses import dataclass, field

_TOKEN = re.compile(
    r"""(?P<comment>--[^\n]*|/\*.*?\*/)|(?P<end>;)|(?P<name>"(?:[^"]|"")*")"""
    r"""|\b[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|\$(?P<tag>[A-Za-z_]\w*|)\$.*?\$(?P=tag)\$|(?<!\w)[$-]?\d[\d.]*""",
    re.DOTALL,
)
_NEVER_WRITES = re.compile(
    r"(SET|RESET|SHOW|SAVEPOINT|RELEASE|DEALLOCATE|DISCARD|LISTEN|UNLISTEN|LOCK|DECLARE|FETCH|MOVE|CLOSE)\b"
    r"|ROLLBACK( WORK| TRANSACTION)? TO\b"
)
# A SELECT writes only through a function, so one that calls none but these is a read.
_HARMLESS = re.compile(
    r"\b(SELECT|FROM|JOIN|WHERE|AND|OR|NOT|IN|ON|AS|ANY|ALL|EXISTS|USING|VALUES|FILTER|OVER|CAST|COALESCE|COUNT|SUM|MIN"
    r"|MAX|NOW|CLOCK_TIMESTAMP|EXTRACT|GREATEST|LEAST|MAKE_INTERVAL|SET_CONFIG|PG_\w+) ?\("
)
_MAY_WRITE = re.compile(r'[\w"] ?\(|\b(INSERT|(?<!FOR )(?<!KEY )UPDATE|DELETE|MERGE|INTO)\b')


def shapes(sql: str) -> list[str]:
    """Each statement with `?` for its values, so that it reads the same for every action and holds no secret."""
    bare = _TOKEN.sub(lambda found: " " if found["comment"] else found["name"] or (found["end"] and "\0") or "?", sql)
    return [shape for statement in bare.split("\0") if (shape := " ".join(statement.split()))]


def _may_write(upper: str) -> bool:
    if re.match(r"\(*(SELECT|WITH|VALUES|TABLE)\b", upper):
        return bool(_MAY_WRITE.search(_HARMLESS.sub("?", upper)))
    return not _NEVER_WRITES.match(upper)


@dataclass
class Transaction:
    """One connection's, followed as its statements are sent."""

    is_open: bool = False
    writes: list[str] = field(default_factory=list)

    def run(self, shape: str) -> list[str]:
        """The writes that this statement commits. Outside a transaction, `end_batch` commits them."""
        upper = shape.upper()
        if re.match(r"(BEGIN|START TRANSACTION)\b", upper):
            self.is_open = True
        elif re.match(r"(COMMIT|END|ROLLBACK|ABORT|PREPARE TRANSACTION)\b", upper) and not _NEVER_WRITES.match(upper):
            writes, self.writes, self.is_open = self.writes, [], upper.endswith("AND CHAIN")
            if upper.startswith("COMMIT PREPARED"):
                return [shape]
            return [] if upper.startswith(("ROLLBACK", "ABORT")) else writes
        elif _may_write(upper):
            self.writes.append(shape)
        return []

    def end_batch(self) -> list[str]:
        return [] if self.is_open else self.run("COMMIT")
