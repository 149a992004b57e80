"""The certificate authority of one run. It enters no trust store, and its key is never written down."""

import ssl
import tempfile
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID


def _name(text: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, text)])


def _alternative_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host.encode("idna").decode())


class Authority:
    def __init__(self) -> None:
        self._key = ec.generate_private_key(ec.SECP256R1())
        self.host_key = ec.generate_private_key(ec.SECP256R1())
        self._name = _name("indoubt run")
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        root = (
            self._certificate(self._name, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(signs_certificates, critical=True)
        )
        self.pem = root.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM).decode()

    def certify(self, *hosts: str) -> x509.Certificate:
        """For `host_key`."""
        return (
            self._certificate(_name("indoubt gate"), self.host_key)
            .add_extension(x509.SubjectAlternativeName(map(_alternative_name, hosts)), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()), critical=False)
            .sign(self._key, hashes.SHA256())
        )

    def server_context(self, host: str) -> ssl.SSLContext:
        """Good for `localhost` too."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        with tempfile.NamedTemporaryFile() as chain:  # ssl loads only from files
            chain.write(self.certify(host, "localhost").public_bytes(Encoding.PEM))
            chain.write(self.host_key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
            chain.flush()
            context.load_cert_chain(chain.name)
        return context

    def _certificate(self, subject: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        return x509.CertificateBuilder(
            issuer_name=self._name,
            subject_name=subject,
            public_key=key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=now - timedelta(days=1),
            not_valid_after=now + timedelta(days=90),  # a service's own clock may be moved on
        ).add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
