"""One fake and one mitmdump for the session, and a fresh service for each test."""

import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from deployment.service import Service, call, free_port, wait_for
from fake import Fake


class Proxy:
    def __init__(self, port):
        self.port = port

    def fault(self, reply, applied, late=False):
        call(self.port, "POST", "/_fault", {"reply": reply, "applied": applied, "late": late})

    def lift(self):
        call(self.port, "POST", "/_fault")

    def crash(self, service, applied, reconnects=False):
        """Kills the service during its call, and restarts it with the provider cut off."""
        self.fault("hold", applied)
        threading.Thread(target=service.submit, args=["a"]).start()
        if not call(self.port, "POST", "/_held"):
            raise RuntimeError("the service never called")
        service.kill()
        self.fault("close", applied=False)
        if reconnects:
            self.lift()
        service.start()


@pytest.fixture(scope="session")
def fake():
    return Fake()


@pytest.fixture(scope="session")
def proxy(fake, tmp_path_factory):
    port = free_port()
    command = [Path(sys.executable).with_name("mitmdump"), "-q", "-s", Path(__file__).with_name("faults.py")]
    command += ["--mode", f"reverse:{fake.url}@127.0.0.1:{port}", "--set", f"confdir={tmp_path_factory.mktemp('ca')}"]
    with subprocess.Popen(command) as mitmdump:
        try:
            wait_for(mitmdump, port)
            yield Proxy(port)
        finally:
            mitmdump.kill()


@pytest.fixture
def service(spec, fake, proxy):
    proxy.lift()
    fake.reset()
    with closing(Service(spec, f"http://127.0.0.1:{proxy.port}").start()) as service:
        yield service


@pytest.fixture
def ends_truthfully(service, fake):
    def check():
        service.be_quiet()
        state = service.settled("a")
        assert len(fake.charges) <= 1 and len(fake.mails) <= 1
        assert state in ("unknown", "paid" if fake.charges else "failed")

    return check
