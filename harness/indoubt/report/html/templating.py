"""Jinja, set up so that whatever a template prints is shown as text."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from indoubt.report import text
from indoubt.report.narration import code_spans
from indoubt.wording import printable, quoted


def _shown(value: object) -> object:
    return printable(value) if type(value) is str else value  # Markup is a subclass, and is ours


TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals["text"] = text
TEMPLATES.filters |= {"code_spans": code_spans, "quoted": quoted}
