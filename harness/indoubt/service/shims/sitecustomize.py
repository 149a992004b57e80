"""Loaded into every Python process of a service, of any version from 3.7, for clients that ignore the variables.

It imports little, patches a module only once the service imports it, and runs the service's own sitecustomize.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from typing import Any

_BUNDLE = os.environ.get("INDOUBT_CA_BUNDLE")
_GATE_HOST, _, _GATE_PORT = os.environ.get("INDOUBT_GATE", "").partition(":")


def _trust_in_stripe(stripe: Any) -> None:
    stripe.ca_bundle_path = _BUNDLE


def _trust_in_certifi(certifi: Any) -> None:
    certifi.where = lambda: _BUNDLE


def _resolve_to_gate(socket: Any) -> None:
    """aiohttp and urllib3 ignore proxy variables. The gate tells hosts apart by SNI and the Host header."""
    resolve = socket.getaddrinfo
    direct = os.environ.get("no_proxy", "localhost").split(",")

    def getaddrinfo(host: Any, port: Any, *args: Any, **named: Any) -> Any:
        name = host.decode() if isinstance(host, bytes) else host or ""
        is_name = name.strip("0123456789.") and ":" not in name
        if is_name and name not in direct and str(port) in ("80", "443"):
            return resolve(_GATE_HOST, int(_GATE_PORT), socket.AF_INET, socket.SOCK_STREAM)
        return resolve(host, port, *args, **named)

    socket.getaddrinfo = getaddrinfo


_PATCHES = {"stripe": _trust_in_stripe, "certifi": _trust_in_certifi, "socket": _resolve_to_gate}


class _PatchingLoader:
    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self._loader
        self._loader.exec_module(module)
        _PATCHES[module.__name__](module)


class _Finder:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        others = sys.meta_path[sys.meta_path.index(self) + 1 :] if name in _PATCHES else []
        for finder in others:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec and spec.loader:
                spec.loader = _PatchingLoader(spec.loader)  # type: ignore[assignment]
                return spec
        return None


def _run_their_sitecustomize() -> None:
    here = os.path.dirname(__file__)  # noqa: PTH120
    sys.path[:] = [folder for folder in sys.path if folder != here]
    ours = sys.modules.pop("sitecustomize")
    try:
        __import__("sitecustomize")
    except ImportError as error:
        sys.modules["sitecustomize"] = ours
        if error.name != "sitecustomize":
            raise


if _BUNDLE and _GATE_PORT:
    sys.meta_path.insert(0, _Finder())
    for _name in _PATCHES.keys() & sys.modules.keys():
        _PATCHES[_name](sys.modules[_name])
_run_their_sitecustomize()
