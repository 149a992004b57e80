"""The variables that send a service's traffic through the gate and make it trust the run's CA, in any language."""

import base64
import hashlib
import json
import os
import re
import ssl
import struct
from collections.abc import Iterable, Mapping
from pathlib import Path

lazy import certifi

SHIMS = Path(__file__).parent / "shims"
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy")
_BUNDLE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "AWS_CA_BUNDLE", "GIT_SSL_CAINFO")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----([A-Za-z0-9+/=\s]+)-----END CERTIFICATE-----")
_STORE_PASSWORD = "changeit"


def proxy_variables(proxy_url: str, direct: Iterable[str]) -> dict[str, str]:
    """They replace this machine's own: an inherited exception could let a call past the gate."""
    lower = dict.fromkeys(_PROXY_VARIABLES, proxy_url) | {"no_proxy": ",".join(direct)}
    return lower | {name.upper(): value for name, value in lower.items()}


def trust_and_shims(
    env: Mapping[str, str], proxy: tuple[str, int], direct: Iterable[str], ca: Path, cwd: Path
) -> dict[str, str]:
    """Each keeps what `env` already trusts or preloads. The files go beside `ca`."""

    def with_ours(suffix: str, files: Iterable[str | None]) -> Path:
        theirs = (cwd / file for file in dict.fromkeys(files) if file)
        texts = [file.read_text(errors="replace") for file in (ca, *theirs) if file.is_file()]
        (merged := ca.with_suffix(suffix)).write_text("\n".join(texts))
        return merged

    def after_theirs(name: str, ours: str) -> str:
        return f"{env.get(name, '')} {ours}".strip()

    # All but Node's replace the usual roots, which `allow_hosts` still needs.
    bundle = with_ours(".bundle.pem", [*map(env.get, _BUNDLE_VARIABLES), _public_roots()])
    (java_store := ca.with_suffix(".jks")).write_bytes(_java_trust_store(bundle.read_text()))
    host, port = proxy
    java = {
        f"{scheme}.proxy{part}": value
        for scheme in ("http", "https")
        for part, value in [("Host", host), ("Port", port)]
    }
    java |= {
        "http.nonProxyHosts": "|".join(direct),
        "javax.net.ssl.trustStore": f'"{java_store}"',
        "javax.net.ssl.trustStoreType": "JKS",
        "javax.net.ssl.trustStorePassword": _STORE_PASSWORD,
    }
    node_shim = json.dumps(str(SHIMS / "preload.cjs"), ensure_ascii=False)
    return dict.fromkeys(_BUNDLE_VARIABLES, str(bundle)) | {
        "INDOUBT_GATE": f"{host}:{port}",
        "INDOUBT_CA_BUNDLE": str(bundle),
        "NODE_EXTRA_CA_CERTS": str(with_ours(".node.pem", [env.get("NODE_EXTRA_CA_CERTS")])),
        "NODE_OPTIONS": after_theirs("NODE_OPTIONS", f"--require {node_shim}"),
        "JAVA_TOOL_OPTIONS": after_theirs("JAVA_TOOL_OPTIONS", " ".join(f"-D{k}={v}" for k, v in java.items())),
        "PYTHONPATH": os.pathsep.join(filter(None, [str(SHIMS), env.get("PYTHONPATH")])),
    }


def _public_roots() -> str:
    return ssl.get_default_verify_paths().cafile or certifi.where()


def _java_trust_store(pem: str) -> bytes:
    """The JKS format, written here because `keytool` takes a second to start and may be absent."""

    def text(value: str) -> bytes:
        return struct.pack(">H", len(value)) + value.encode()

    certificates = dict.fromkeys(base64.b64decode(body) for body in _CERTIFICATE.findall(pem))
    store = struct.pack(">III", 0xFEEDFEED, 2, len(certificates)) + b"".join(
        struct.pack(">I", 2) + text(str(alias)) + bytes(8) + text("X.509") + struct.pack(">I", len(der)) + der
        for alias, der in enumerate(certificates)
    )
    return store + hashlib.sha1(_STORE_PASSWORD.encode("utf-16-be") + b"Mighty Aphrodite" + store).digest()
