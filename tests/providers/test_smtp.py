import asyncio
import logging
import smtplib
import socket
import ssl
import struct
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage
from email.utils import formatdate, make_msgid
from urllib.parse import urlsplit

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from indoubt_providers import Provider, load_profile
from indoubt_providers.profiles.smtp import message_request
from indoubt_providers.smtp_server import serve_smtp, smtp_protocol

pytestmark = pytest.mark.filterwarnings("error")
either_way = pytest.mark.parametrize("starttls", [False, True], ids=["plain", "starttls"])


@pytest.fixture(autouse=True)
def nothing_is_logged(caplog):
    yield
    assert [record for record in caplog.get_records("call") if record.levelno >= logging.WARNING] == []


@pytest.fixture
def provider():
    return Provider(load_profile("smtp"))


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    key = ec.generate_private_key(ec.SECP256R1())
    name, now = x509.Name.from_rfc4514_string("CN=localhost"), datetime.now(UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + timedelta(days=1))
    pem = tmp_path_factory.mktemp("tls") / "server.pem"
    pem.write_bytes(
        key.private_bytes(serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        + builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    return context


def connect(port, starttls=False):
    client = smtplib.SMTP("127.0.0.1", port, local_hostname="shop", timeout=10)
    if starttls:
        client.starttls()
    client.ehlo()
    return client


def talk(provider, conversation, tls=None, starttls=False):
    def as_client(port):
        with connect(port, starttls) as client:
            return conversation(client)

    async def run():
        async with serve_smtp(provider, tls=tls) as url:
            return await asyncio.to_thread(as_client, urlsplit(url).port)

    return asyncio.run(run())


def receipt(to="Ann <Ann@Example.com>"):
    message = EmailMessage()
    headers = {"From": "shop@example.com", "To": to, "Bcc": "archive@example.com", "Subject": "Reçu", "X-Order": "o1"}
    for name, value in (headers | {"Date": formatdate(), "Message-ID": make_msgid(domain="shop")}).items():
        message[name] = value
    message.set_content("Merci, à bientôt\n.\n", cte="base64")
    message.add_alternative("<p>Merci</p>", subtype="html")
    message.add_attachment(b"%PDF\xff", "application", "pdf", filename="receipt.pdf")
    return message


@either_way
def test_two_sends_of_one_mail_are_two_equal_effects(provider, tls, starttls):
    talk(provider, lambda client: [client.send_message(receipt()) for _ in range(2)], tls, starttls)
    first, second = provider.ledger.effects
    assert (first.kind, first.recipient, first.summary) == ("email", "ann@example.com", '"Reçu" to ann@example.com')
    assert first.id != second.id
    assert first.values == second.values
    assert {
        "to[1]": "archive@example.com",
        "headers[x-order]": "o1",
        "text": "Merci, à bientôt\n.\n",
        "html": "<p>Merci</p>\n",
        "attachments[0][filename]": "receipt.pdf",
    }.items() <= first.values.items()


@either_way
@pytest.mark.parametrize("mechanism", ["PLAIN", "LOGIN"])
def test_any_login_is_taken(provider, tls, starttls, mechanism):
    def log_in(client):
        client.user, client.password = "anyone", "anything"
        return client.auth(mechanism, getattr(client, f"auth_{mechanism.lower()}"))[0]

    assert talk(provider, log_in, tls, starttls) == 235


def test_an_international_address(provider):
    talk(provider, lambda client: client.send_message(receipt("zoë@example.com")))
    assert provider.ledger.effects[0].recipient == "zoë@example.com"


@pytest.mark.parametrize(
    "message",
    [b"", b"no headers " * 500, b'To: <"\r\nContent-Type: text/plain; charset=none\r\nSubject: \xff\r\n\r\n\xff'],
    ids=["empty", "unfolded", "garbled"],
)
def test_a_sloppy_message_is_delivered_to_its_envelope(provider, message):
    talk(provider, lambda client: client.sendmail("shop@example.com", "ann@example.com", message))
    assert [effect.recipient for effect in provider.ledger.effects] == ["ann@example.com"]


def test_bad_input_is_refused_and_has_no_effect(provider):
    def misbehave(client):
        codes = [client.docmd("CHARGE")[0], client.docmd("DATA")[0]]
        codes.append(client.mail("shop@example.com", [f"SIZE={int(client.esmtp_features['size']) + 1}"])[0])
        client.mail("shop@example.com")
        client.rcpt("ann@example.com")
        return [*codes, client.data((b"x" * 2**16 + b"\r\n") * 401)[0]]

    assert talk(provider, misbehave) == [500, 503, 552, 552]
    nested = b"Content-Type: message/rfc822\r\n\r\n" * 2000
    assert provider.handle(message_request("shop@example.com", ["ann@example.com"], nested)).reply.status == 554
    assert provider.ledger.effects == []


def test_a_client_that_distrusts_the_certificate_is_let_go(provider, tls):
    with pytest.raises(ssl.SSLCertVerificationError):
        talk(provider, lambda client: client.starttls(context=ssl.create_default_context()), tls)


def test_a_message_can_be_read_before_it_is_accepted(provider):
    reading = provider.read(message_request("shop@example.com", ["Ann@example.com"], receipt().as_bytes()))
    assert (reading.effect, reading.lookup, reading.recipients) == ("email", False, ("ann@example.com",))
    assert reading.values["subject"] == "Reçu"


async def listen(exchange, tls):
    server = await asyncio.get_running_loop().create_server(lambda: smtp_protocol(exchange, tls), "127.0.0.1", 0)
    return server, server.sockets[0].getsockname()[1]


@either_way
def test_the_message_is_kept_and_the_250_never_arrives(provider, tls, starttls):
    async def swallow(request, connected):
        provider.handle(request)

    async def run():
        server, port = await listen(swallow, tls)
        async with server:
            await asyncio.to_thread(lambda: connect(port, starttls).send_message(receipt()))

    with pytest.raises(smtplib.SMTPServerDisconnected):
        asyncio.run(run())
    assert len(provider.ledger.effects) == 1


@either_way
@pytest.mark.parametrize("reset", [False, True], ids=["close", "reset"])
def test_a_held_message_outlives_its_client(tls, starttls, reset):
    def send_without_waiting(port):
        client = connect(port, starttls)
        client.mail("shop@example.com")
        client.rcpt("ann@example.com")
        client.docmd("DATA")
        client.send(b"Subject: Receipt\r\n\r\nThanks\r\n.\r\n")
        client.sock.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", reset, 0))
        return client

    async def run():
        seen, released = asyncio.Queue(), asyncio.Event()

        async def hold(request, connected):
            seen.put_nowait(connected())
            await released.wait()
            seen.put_nowait(connected())

        server, port = await listen(hold, tls)
        async with server, asyncio.timeout(10):
            client = await asyncio.to_thread(send_without_waiting, port)
            before = await seen.get()
            client.close()
            # By the end of a whole later conversation the server has seen the first one close.
            await asyncio.to_thread(lambda: connect(port).quit())
            released.set()
            return before, await seen.get()

    assert asyncio.run(run()) == (True, False)
