"""Clients with a hard-coded HTTPS host. Only `.test` names are used, so one that skips the gate reaches nobody."""

import http.server
import threading

import pytest

from driving import edit, example, indoubt
from indoubt.gate.authority import Authority
from indoubt.gate.hosts import Hosts
from programs import require_program

URL = "https://api.stripe.test/v1/charges"
FORM = "amount=500&currency=usd"
HEADERS = {"Authorization": "Bearer sk_test_1"}

PYTHON_CLIENTS = {
    "urllib": f"import urllib.request as u; u.urlopen(u.Request({URL!r}, b{FORM!r}, {HEADERS}))",
    "plain http": f"import urllib.request as u; u.urlopen(u.Request('http{URL[5:]}', b{FORM!r}, {HEADERS}))",
    "requests": f"import requests; requests.post({URL!r}, {FORM!r}, headers={HEADERS}).raise_for_status()",
    "urllib3": f"import urllib3; urllib3.request('POST', {URL!r}, body={FORM!r}, headers={HEADERS})",
    "aiohttp": "import aiohttp, asyncio\nasync def main():\n    async with aiohttp.ClientSession() as s:\n"
    f"        await s.post({URL!r}, data={FORM!r}, headers={HEADERS})\nasyncio.run(main())",
    "stripe": "import stripe; stripe.api_base = 'https://api.stripe.test'\n"
    "stripe.Charge.create(api_key='sk_test_1', amount=500, currency='usd')",
}
NODE_OPTIONS = f"{{method: 'POST', headers: {HEADERS}, body: {FORM!r}}}"
JAVA = f"""
class Pay {{ public static void main(String[] a) throws Exception {{
    var c = (java.net.HttpURLConnection) new java.net.URL("{URL}").openConnection();
    c.setRequestProperty("Authorization", "Bearer sk_test_1");
    c.setDoOutput(true);
    c.getOutputStream().write("{FORM}".getBytes());
    c.getInputStream().close();
}} }}"""


@pytest.fixture
def run_client(indoubt_provider, indoubt_service, tmp_path):
    """Runs a program to its end in a service's environment, and gives its output."""
    indoubt_provider("stripe", hosts=["api.stripe.test"])

    def run(program, source, env=None, suffix=""):
        (file := tmp_path / f"Pay{suffix}").write_text(source)
        script = f'{program} "$0" 2>&1; echo "ended with $?"'
        return indoubt_service(["sh", "-c", script, str(file)], env, ready={"log": "ended with"}).log

    return run


@pytest.mark.parametrize("client", PYTHON_CLIENTS)
def test_python_clients_reach_the_fake(run_client, indoubt_ledger, client):
    assert run_client("python", PYTHON_CLIENTS[client]).endswith("ended with 0")
    assert len(indoubt_ledger.effects) == 1


@pytest.mark.parametrize(
    ("program", "source", "suffix"),
    [
        ("node", f"fetch({URL!r}, {NODE_OPTIONS})", ".cjs"),
        ("node", f"require('https').request({URL!r}, {NODE_OPTIONS}, r => r.resume()).end({FORM!r})", ".cjs"),
        ("java", JAVA, ".java"),
        ("curl", f'url = "{URL}"\ndata = "{FORM}"\nuser = "sk_test_1:"\n', ""),
    ],
    ids=["fetch", "https", "java", "curl"],
)
def test_other_clients_reach_the_fake(run_client, indoubt_ledger, program, source, suffix):
    command = require_program(program) + (" -K" if program == "curl" else "")
    assert run_client(command, source, suffix=suffix).endswith("ended with 0")
    assert len(indoubt_ledger.effects) == 1


def test_the_shims_keep_what_the_service_already_preloads(run_client, indoubt_ledger, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('theirs in python')")
    (tmp_path / "theirs.cjs").write_text("console.log('theirs in node')")
    env = {"PYTHONPATH": str(tmp_path), "NODE_OPTIONS": f"--require {tmp_path}/theirs.cjs"}
    assert "theirs in python" in run_client("python", PYTHON_CLIENTS["stripe"], env)
    assert "theirs in node" in run_client(require_program("node"), f"fetch({URL!r}, {NODE_OPTIONS})", env, ".cjs")
    assert len(indoubt_ledger.effects) == 2


def test_another_host_is_refused_with_the_fix(run_client):
    fix = "indoubt refused other.test: list it in a provider's `hosts` to fake it, or in `gate.allow_hosts`"
    assert fix in run_client("python", "import urllib.request as u; u.urlopen('https://other.test/')")
    fetch = "fetch('https://other.test/').then(r => r.text()).then(console.log)"
    assert fix in run_client(require_program("node"), fetch, suffix=".cjs")


def test_a_faked_host_is_never_passed_through():
    hosts = Hosts({"pay": ["*.pay.test"]}, allowed=["*"])
    assert (hosts.provider_of("API.Pay.test."), hosts.passes("api.pay.test"), hosts.passes("x.test")) == (
        "pay",
        False,
        True,
    )
    assert "add [providers.resend]" in hosts.refusal("api.resend.com")


def intercepted(folder, *replacements):
    url = ('STRIPE_URL = "{stripe.url}"', 'STRIPE_URL = "https://api.stripe.test"')
    return example(folder, url, *replacements)


def test_the_five_checks_through_interception_despite_an_inherited_exception(tmp_path):
    config = intercepted(tmp_path, ("[providers.stripe]", '[providers.stripe]\nhosts = ["api.stripe.test"]'))
    done = indoubt("run", config, "--only", "retry-unknown", "--only", "crash-before-ack", env={"no_proxy": "*"})
    assert (done.returncode, "2 passed" in done.stdout) == (0, True), done.stdout


def test_a_refused_host_is_the_reason_given_for_a_failed_control_run(tmp_path):
    done = indoubt("run", intercepted(tmp_path))
    assert done.returncode == 3
    assert "indoubt refused api.stripe.test" in done.stdout.partition("checks ran")[0]


def test_a_client_that_trusts_only_its_own_cas_is_told_of_gate_ca(tmp_path):
    config = intercepted(tmp_path, ("[providers.stripe]", '[providers.stripe]\nhosts = ["api.stripe.test"]'))
    edit(tmp_path / "service.py", ("timeout=4", "timeout=4, context=__import__('ssl').SSLContext(16)"))
    assert "add {gate.ca} to it" in indoubt("run", config).stdout.partition("checks ran")[0]


def test_an_allowed_host_passes_untouched_and_its_own_ca_is_still_trusted(tmp_path):
    """127.0.0.2 stands for the outside: it is not among the names that are always exempt."""
    try:
        server = http.server.ThreadingHTTPServer(("127.0.0.2", 0), http.server.SimpleHTTPRequestHandler)
    except OSError:
        pytest.skip("this system has only one loopback address")
    theirs = Authority()
    (tmp_path / "theirs.pem").write_text(theirs.pem)
    server.socket = theirs.server_context("127.0.0.2").wrap_socket(server.socket, server_side=True)
    threading.Thread(target=server.serve_forever).start()
    fetch = f"import urllib.request as u; u.urlopen('https://127.0.0.2:{server.server_port}/')"
    setup = ("[service]", f"[service]\nsetup = ['python', '-c', \"{fetch}\"]")
    env = {"SSL_CERT_FILE": str(tmp_path / "theirs.pem")}
    try:
        refused = indoubt("run", example(tmp_path, setup), "--only", "crash-before-ack", env=env)
        allow = ("[gate]", '[gate]\nallow_hosts = ["127.0.0.2"]')
        allowed = indoubt("run", example(tmp_path, setup, allow), "--only", "crash-before-ack", env=env)
    finally:
        server.shutdown()
        server.server_close()
    assert (refused.returncode, "indoubt refused 127.0.0.2" in refused.stdout) == (3, True)
    assert allowed.returncode == 0, allowed.stdout
