"""Proxies, certificates and failed connections, which are the same for both transports."""

import contextlib
import ipaddress
import re
import ssl
import urllib.request
from urllib.parse import urlsplit

import aiohttp

from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .faults import Transient, Unreachable
from .peer import Peer

_LOGIN = re.compile(r"(?<=//)[^/@\s]+@")


def proxy_for(url: str) -> str | None:
    """By `HTTPS_PROXY` or `HTTP_PROXY`, else `ALL_PROXY`, unless `NO_PROXY` names the host."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exempt = (each.strip().lower() for each in proxies.get("no", "").split(","))
    if not proxy or any(_is_exempt(url, each) for each in exempt if each):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _is_exempt(url: str, pattern: str) -> bool:
    """A pattern is `*`, a network, or a host with its subdomains, which may have a scheme and a port."""
    parts = urlsplit(url)
    scheme, _, pattern = pattern.rpartition("://")
    if scheme not in ("", "all", parts.scheme):
        return False
    host = parts.hostname or ""
    with contextlib.suppress(ValueError):
        return ipaddress.ip_address(host) in ipaddress.ip_network(pattern.strip("[]"), strict=False)
    domain = pattern.lstrip("*.")
    names = (host, parts.netloc.lower())
    # With a leading dot, a pattern stands for the subdomains alone.
    return not domain or pattern in names or any(name.endswith(f".{domain}") for name in names)


def trusted_certificates() -> ssl.SSLContext:
    """Those of `SSL_CERT_FILE` or `SSL_CERT_DIR`, or else the system's."""
    import httpx2

    context: ssl.SSLContext = httpx2.create_ssl_context()
    return context


def connection_fault(peer: Peer, error: BaseException) -> Transient:
    while error.__cause__ and not isinstance(error, aiohttp.ClientError):
        error = error.__cause__
    reason = one_line(redact(_LOGIN.sub("", str(error)))) or type(error).__name__
    if isinstance(error, aiohttp.ClientConnectorError | aiohttp.ConnectionTimeoutError):
        return Unreachable(f"cannot connect to {peer.url}: {reason}")
    return Transient(f"the connection to {peer.url} was dropped: {reason}")
