"""The HTML report: one file that needs no script and no network."""

from indoubt.judge.results import Run
from indoubt.report.html.page import Page
from indoubt.report.html.templating import TEMPLATES


def to_html(run: Run) -> str:
    return TEMPLATES.get_template("page.html.j2").render(run=run, page=Page(run))
