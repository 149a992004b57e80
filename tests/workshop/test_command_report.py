import re

from driving import ROOT
from indoubt import run_command
from indoubt.report.html import to_html


def test_the_html_report_of_a_command_speaks_of_no_service():
    command = "python remind.py {resend.url} {data_dir}"
    page = to_html(run_command(command, cwd=ROOT / "examples/no-config", only=["lose-reply"]))
    assert re.findall(r'class="lane".*?>(\w+)<', page)[:3] == ["indoubt", "command", "provider"]
    assert not re.findall(r".{0,40}\bservice\b.{0,40}", page)
