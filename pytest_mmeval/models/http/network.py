"""Proxies, certificates and failed connections, which are the same for every transport."""

import contextlib
import ipaddress
import re
import ssl
import urllib.request
from urllib.parse import urlsplit

import aiohttp

from pytest_mmeval.errors import SampleError, SetupError
from pytest_mmeval.models.calls.faults import Transient, Unreachable
from pytest_mmeval.redaction import redact
from pytest_mmeval.text import one_line

from .complaints import classify
from .remote_server import RemoteServer

_PROXY_ADVICE = "Check HTTPS_PROXY, HTTP_PROXY and ALL_PROXY, or put the server's host in NO_PROXY."
_LOGIN = re.compile(r"(?<=//)[^/@\s]+@")


def proxy_for(url: str) -> str | None:
    """By `HTTPS_PROXY` or `HTTP_PROXY`, else `ALL_PROXY`, unless `NO_PROXY` names the host. Else the system's."""
    parts, proxies = urlsplit(url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    exempt = (each.strip().lower() for each in proxies.get("no", "").split(","))
    if not proxy or any(_is_exempt(url, each) for each in exempt if each):
        return None
    # On macOS and Windows, the system's settings stand in for the variables, and keep their exceptions elsewhere.
    if not urllib.request.getproxies_environment() and _bypasses_system_proxy(parts.hostname or ""):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    try:
        address = urlsplit(proxy)
        is_usable = address.scheme in ("http", "https") and bool(address.hostname) and address.port != 0
    except ValueError:
        raise SetupError(f"the proxy's address is not valid. {_PROXY_ADVICE}") from None
    if not is_usable:
        raise SetupError(
            f"the proxy is {address.scheme}://…, and only http:// and https:// proxies work. {_PROXY_ADVICE}"
        )
    return proxy


def _bypasses_system_proxy(host: str) -> bool:
    """This machine always does, as in a browser, whether or not the settings list it."""
    try:
        address = ipaddress.ip_address(host)
        is_this_machine = address.is_loopback or address.is_unspecified
    except ValueError:
        is_this_machine = host.rstrip(".").rpartition(".")[2] == "localhost"
    return is_this_machine or bool(urllib.request.proxy_bypass(host))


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

    try:
        context: ssl.SSLContext = httpx2.create_ssl_context()
    except OSError as error:
        raise SetupError(f"the certificates in SSL_CERT_FILE or SSL_CERT_DIR cannot be read: {error}") from None
    return context


def connection_fault(remote: RemoteServer, error: BaseException) -> Exception:
    while error.__cause__ and not isinstance(error, aiohttp.ClientError | SampleError):
        error = error.__cause__
    match error:
        case SampleError():
            return error
        case aiohttp.ClientConnectorCertificateError():
            return untrusted(remote, error)
        case aiohttp.ClientSSLError():
            return failed_handshake(remote, error)
        case aiohttp.ClientHttpProxyError(status=407):
            return classify(remote, 407, "the proxy refused to connect", {})
        case aiohttp.ClientHttpProxyError() | aiohttp.ClientProxyConnectionError():
            return failed_proxy(remote, error)
        case aiohttp.ClientConnectorError() | aiohttp.ConnectionTimeoutError():
            return unreachable(remote, error)
        case _:
            return dropped(remote, error)


def untrusted(remote: RemoteServer, error: BaseException) -> SetupError:
    advice = "Its certificate is not trusted. If you know who signed it, name their file in SSL_CERT_FILE."
    return SetupError(f"cannot connect to {remote.url}: {_reason(error)}\n{advice}")


def failed_handshake(remote: RemoteServer, error: BaseException) -> Unreachable:
    advice = f"The secure handshake failed. Should {remote.option} have http:// for https://?"
    return Unreachable(f"cannot connect to {remote.url}: {_reason(error)}", advice)


def failed_proxy(remote: RemoteServer, error: BaseException) -> Unreachable:
    return Unreachable(f"cannot reach {remote.url} through the proxy: {_reason(error)}", _PROXY_ADVICE)


def unreachable(remote: RemoteServer, error: BaseException) -> Unreachable:
    advice = f"Is the server running? Check {remote.option}."
    return Unreachable(f"cannot connect to {remote.url}: {_reason(error)}", advice)


def dropped(remote: RemoteServer, error: BaseException) -> Transient:
    return Transient(f"the connection to {remote.url} was dropped: {_reason(error)}")


def _reason(error: BaseException) -> str:
    return one_line(redact(_LOGIN.sub("", str(error)))) or type(error).__name__
