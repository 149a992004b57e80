"""Floods of output, and disks with no room."""

import asyncio
import json
import os
import subprocess
import sys

from driving import example
from indoubt import run
from indoubt.service import processes
from indoubt.service.logs import MAX_OUTPUT
from indoubt.service.processes import Tree, Workspace, tail
from indoubt.steps.http import Client
from indoubt.waiting import poll


def test_a_flooded_log_gives_back_its_room_and_keeps_its_two_ends(tmp_path):
    flood = "import os; os.write(1, b'first\\n' + b'noise\\n' * 7_000_000 + b'last\\n')"

    async def main(workspace, log):
        process = await Tree(workspace, "service", tmp_path).spawn([sys.executable, "-c", flood], os.environ, log)
        await process.wait()
        assert await poll(lambda: log.stat().st_blocks * 512 < 32_000_000, 30)

    workspace, log = Workspace(), tmp_path / "log"
    try:
        asyncio.run(main(workspace, log))
    finally:
        workspace.close()
    with log.open("rb") as written:
        assert written.read(12) == b"first\nnoise\n"
    assert tail(log).endswith("noise\nlast")


def test_an_endless_binary_reply_is_read_up_to_the_limit():
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 5000000000\r\n\r\n" + b"\xff\0" * MAX_OUTPUT)
        await asyncio.gather(reader.read(), return_exceptions=True)
        writer.close()

    async def main():
        client = Client()
        async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
            response = await client.send(
                "GET", f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}", {}, None, {}, 60
            )
            await client.close()
        return response

    response = asyncio.run(main())
    assert (response.status, response.body[:2]) == (200, "\ufffd\0")
    assert MAX_OUTPUT <= len(response.body) < 2 * MAX_OUTPUT


def test_a_disk_that_fills_during_a_run_gives_no_verdict(tmp_path, monkeypatch):
    def fill(message):
        if "restarting" in message:
            monkeypatch.setattr(processes, "_LEAST_ROOM", 10**30)

    [result] = run(example(tmp_path), only=["crash-before-ack"], progress=fill).results
    assert result.verdict == "inconclusive"
    assert "is full" in result.reason


def test_a_report_that_does_not_fit_leaves_the_older_one_and_costs_no_other(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"format": 1, "config": "shop", "results": [], "history": []}))
    (tmp_path / "page.html").write_text("older")
    limited = "ulimit -f 2; exec indoubt report run.json --html page.html --markdown summary.md"
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}  # or the limit would cut those files short too
    done = subprocess.run(["sh", "-c", limited], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (2, "indoubt: --html page.html: File too large\n")
    assert (tmp_path / "page.html").read_text() == "older"
    assert sorted(file.name for file in tmp_path.iterdir()) == ["page.html", "run.json", "summary.md"]
