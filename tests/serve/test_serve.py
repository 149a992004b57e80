import http.client
import json
import os
import queue
import signal
import smtplib
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import urlsplit

import pytest
import stripe

from driving import ROOT, eventually, indoubt

CHARGE = "amount=3011&currency=usd"
MESSAGE = ("shop@example.com", "ann@example.com", "Subject: Receipt\r\n\r\nThanks")


class Served:
    def __init__(self, process, lines):
        self.process = process
        self.__dict__ |= dict(process.stdout.readline().strip().split("=", 1) for _ in range(lines))
        self.port = urlsplit(self.url).port

    def send(self, method, path, body=None, port=None, **headers):
        connection = http.client.HTTPConnection("127.0.0.1", port or self.port, timeout=30)
        connection.request(method, path, body, {"Authorization": f"Bearer {self.api_key}", **headers})
        return connection

    def charge(self, **headers):
        return self.send("POST", "/v1/charges", CHARGE, **headers).getresponse().status

    def ask(self, method, endpoint, body=None):
        control = urlsplit(self.control)
        return self.send(method, f"{control.path}/{endpoint}", body, control.port).getresponse()

    def effects(self):
        return [effect["summary"] for effect in json.load(self.ask("GET", "ledger"))["effects"]]


@pytest.fixture
def serve():
    processes = []

    def start(*arguments, stderr=None, **env):
        command = ["indoubt", "serve", *map(str, arguments)]
        processes.append(
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=os.environ | env)
        )
        return Served(processes[-1], 3 + ("--webhook" in arguments))

    yield start
    for process in processes:
        process.kill()
        process.communicate()


def test_the_ledger_the_clock_and_reset(serve):
    fake = serve("stripe", "--window", "1h")
    keyed = {"Idempotency-Key": "k"}
    assert [fake.charge(**keyed), fake.charge(**keyed)] == [200, 200]
    assert [attempt["replayed"] for attempt in json.load(fake.ask("GET", "ledger"))["attempts"]] == [False, True]
    moved = json.load(fake.ask("POST", "clock", '{"advance": "1h"}'))["now"]
    fake.charge(**keyed)
    assert fake.effects() == ["30.11 USD"] * 2

    assert json.load(fake.ask("POST", "reset"))["now"] < moved
    assert fake.effects() == []
    fake.charge(**keyed)
    assert fake.effects() == ["30.11 USD"]

    for body in ("", "[]", '{"advance": -1}', '{"advance": "soon"}', '{"advance": 1e300}', '{"advance": true}'):
        assert fake.ask("POST", "clock", body).status == 400
    assert fake.ask("GET", "reset").status == 404


def test_a_profile_file(serve):
    fake = serve(ROOT / "tests/custom_providers/sms.toml")
    sent = fake.send("POST", "/accounts/a/messages", "to=555&text=Hi", **{"X-Api-Key": fake.api_key}).getresponse()
    assert (sent.status, fake.effects()) == (201, ["to 555"])


@pytest.mark.parametrize(("fault", "effects"), [("lose-ack", 1), ("drop-request", 0)])
def test_a_fault_closes_the_connection_so_many_times_and_again_after_a_reset(serve, fault, effects):
    fake = serve("stripe", "--fault", fault, "--times", 1)
    for _ in range(2):
        assert fake.send("GET", "/v1/charges").getresponse().status == 200
        with pytest.raises(ConnectionError):
            fake.charge()
        assert len(fake.effects()) == effects
        assert fake.charge() == 200
        fake.ask("POST", "reset")


def test_a_500_follows_every_effect(serve):
    fake = serve("stripe", "--fault", "applied-then-500")
    assert ([fake.charge(), fake.charge()], len(fake.effects())) == ([500, 500], 2)


def test_a_stall_lasts_until_a_reset(serve):
    fake = serve("stripe", "--fault", "stall")
    stalled = fake.send("POST", "/v1/charges", CHARGE)
    eventually(fake.effects)
    stalled.sock.setblocking(False)
    with pytest.raises(BlockingIOError):
        stalled.sock.recv(1)
    stalled.sock.settimeout(30)
    fake.ask("POST", "reset")
    with pytest.raises(ConnectionError):
        stalled.getresponse()


@pytest.mark.parametrize("options", [(), ("--fault", "applied-then-500")])
def test_a_webhook_is_signed_and_sent_again_until_it_is_taken(serve, options):
    received, statuses = queue.Queue(), iter([500, 200])

    class Hook(BaseHTTPRequestHandler):
        def do_POST(self):
            received.put((self.rfile.read(int(self.headers["Content-Length"])), self.headers["Stripe-Signature"]))
            self.send_response(next(statuses))
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Hook) as hook:
        threading.Thread(target=lambda: [hook.handle_request() for _ in range(2)], daemon=True).start()
        fake = serve("stripe", "--webhook", f"http://127.0.0.1:{hook.server_port}/hook", *options)
        fake.charge()
        first, second = (stripe.Webhook.construct_event(*received.get(timeout=30), fake.webhook_secret) for _ in "12")
    assert (first.type, first.id) == ("charge.succeeded", second.id)


@pytest.mark.parametrize("options", [(), ("--fault", "lose-ack", "--times", 1)])
def test_smtp_offers_starttls_and_has_its_endpoints_on_a_second_port(serve, options):
    fake = serve("smtp", *options)
    trust = ssl.create_default_context(cadata=fake.ask("GET", "ca.pem").read().decode())
    if options:
        with pytest.raises(smtplib.SMTPServerDisconnected):
            smtplib.SMTP("127.0.0.1", fake.port, timeout=30).sendmail(*MESSAGE)
        assert len(fake.effects()) == 1
    else:
        fake.ask("POST", "reset")
    with smtplib.SMTP("127.0.0.1", fake.port, timeout=30) as client:
        client.starttls(context=trust)
        client.sendmail(*MESSAGE)
    assert fake.effects() == ['"Receipt" to ann@example.com'] * (2 if options else 1)


@pytest.mark.parametrize(("number", "options"), [(signal.SIGINT, ()), (signal.SIGTERM, ("--fault", "stall"))])
def test_a_signal_ends_it_quietly_with_a_client_still_connected(serve, number, options):
    fake = serve("stripe", *options, stderr=subprocess.PIPE)
    connection = fake.send("POST", "/v1/charges", CHARGE)
    eventually(fake.effects)
    fake.process.send_signal(number)
    assert (fake.process.wait(30), fake.process.stderr.read()) == (0, "")
    connection.close()


def test_with_no_fault_mitmproxy_is_not_imported(serve, tmp_path):
    with (tmp_path / "imports").open("w+") as log:
        assert serve("stripe", stderr=log, PYTHONPROFILEIMPORTTIME="1").charge() == 200
    imports = (tmp_path / "imports").read_text()
    assert "aiohttp" in imports
    assert "mitmproxy" not in imports


@pytest.mark.parametrize(
    "options",
    [("stripe", "--port"), ("stripe", "--fault", "stall", "--port"), ("smtp", "--port"), ("smtp", "--control-port")],
)
def test_a_port_in_use(options):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        finished = indoubt("serve", *options, taken.getsockname()[1])
    assert (finished.returncode, finished.stdout) == (2, "")
    assert finished.stderr.startswith(f"indoubt: {options[-1]}: cannot listen there: Address already in use")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("strpe", "no profile is called `strpe`; did you mean `stripe`?"),
        ("none.toml", "there is no file `none.toml`"),
        ("stripe --window 2hours", '--window: "2hours" is not a duration; did you mean "2h"?'),
        ("stripe --port 70000", "--port: "),
        ("stripe --times 2", "--times: "),
        ("stripe --webhook /hooks", "--webhook: "),
        ("stripe --control-port 1", "--control-port: "),
    ],
)
def test_bad_usage(options, message):
    finished = indoubt("serve", *options.split())
    assert finished.returncode == 2
    assert finished.stderr.startswith(f"indoubt: {message}")
