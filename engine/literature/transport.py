"""One HTTP exchange, with its redirects: bounded in size, through the caller's proxy, and without leaking a key."""

import asyncio
import ipaddress
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urljoin, urlsplit

from autosci.engine.errors import AutosciError
from autosci.engine.text import one_line, size

if TYPE_CHECKING:
    import ssl

LOOPBACK_ONLY = "AUTOSCI_LOOPBACK_ONLY"
LARGEST_REPLY = 20 << 20
_MOST_REDIRECTS = 8
_LONGEST_QUERY = 2000


class Failed(AutosciError):
    """A request that came to nothing. Callers turn it into a warning."""


class TooLarge(Failed):
    pass


class Unreachable(Failed):
    """Another try may do."""


@dataclass(frozen=True)
class Request:
    url: str
    parameters: Mapping[str, str | int] = field(default_factory=dict)
    accept: str = "*/*"
    largest: int = LARGEST_REPLY
    post: bool = False
    secret_headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    secret_parameters: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent in the body, because addresses end up in logs."""

    @property
    def identity(self) -> str:
        return f"{self.url}?{urlencode(self.parameters)} {self.accept}"


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _is_internal(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        *before, last = host.rstrip(".").split(".")
        # A resolver takes 127.1 for an address, and no public name ends in a number.
        return not before or last in ("localhost", "internal", "local") or last[:1].isdigit()


def objection_to(url: str, environment: Mapping[str, str], named_by: str | None = None) -> str | None:
    """Why an address is not contacted. `named_by` is the address of the reply that gave it."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return "its address is malformed"
    if parts.scheme not in ("http", "https") or not parts.hostname:
        return "only http and https addresses are fetched"
    if (environment.get(LOOPBACK_ONLY) or os.environ.get(LOOPBACK_ONLY)) and not is_loopback(parts.hostname):
        return f"{LOOPBACK_ONLY} is set"
    if named_by and _is_internal(parts.hostname) and not _is_internal(urlsplit(named_by).hostname or ""):
        return "a public host pointed to a private address"
    return None


async def exchange(request: Request, environment: Mapping[str, str], patience: float) -> Response:
    previous = None
    for _ in range(_MOST_REDIRECTS):
        if objection := objection_to(request.url, environment, previous):
            raise Failed(objection)
        response = await _send(request, environment, patience)
        if response.status not in (301, 302, 303, 307, 308) or "location" not in response.headers:
            return response
        try:
            previous, target = request.url, urljoin(request.url, response.headers["location"])
        except ValueError:
            raise Failed("it redirects to a malformed address") from None
        if urlsplit(target)[:2] != urlsplit(previous)[:2]:
            request = replace(request, secret_headers={}, secret_parameters={})
        request = replace(request, url=target, parameters={} if urlsplit(target).query else request.parameters)
    raise Failed("it redirects in a circle")


async def _send(request: Request, environment: Mapping[str, str], patience: float) -> Response:
    trust = await asyncio.to_thread(_trust, environment.get("SSL_CERT_FILE"))
    import httpx

    query = urlencode({**request.parameters, **request.secret_parameters})
    is_posted = request.post or bool(request.secret_parameters) or len(query) > _LONGEST_QUERY
    headers = {"User-Agent": "autosci-tui", "Accept": request.accept, **request.secret_headers}
    if is_posted:
        headers["Content-Type"] = "application/x-www-form-urlencoded"
    url = f"{request.url}?{query}" if query and not is_posted else request.url
    proxy = _proxy(request.url, environment)
    try:
        async with (
            asyncio.timeout(patience * max(1, request.largest / LARGEST_REPLY)),
            httpx.AsyncClient(verify=trust, trust_env=False, proxy=proxy, timeout=patience / 2) as client,
            client.stream(
                "POST" if is_posted else "GET", url, headers=headers, content=query if is_posted else None
            ) as reply,
        ):
            body, too_large = bytearray(), TooLarge(f"its reply is larger than {size(request.largest)}")
            if int(reply.headers.get("content-length") or 0) > request.largest:
                raise too_large
            async for chunk in reply.aiter_bytes():
                body += chunk
                if len(body) > request.largest:
                    raise too_large
            return Response(reply.status_code, dict(reply.headers), bytes(body))
    except (TimeoutError, httpx.TimeoutException):
        raise Failed("it did not answer in time") from None
    except httpx.ConnectError as error:
        raise Failed(f"it cannot be reached ({one_line(str(error), 120)})") from None
    except (httpx.InvalidURL, httpx.LocalProtocolError, ValueError, ImportError):
        raise Failed("its address, its key or the proxy's address is malformed") from None
    except httpx.HTTPError as error:
        raise Unreachable(f"the connection broke ({type(error).__name__})") from None


@cache
def _trust(certificates: str | None) -> "ssl.SSLContext":
    """Also loads httpx, away from the event loop."""
    import ssl

    import httpx

    try:
        return ssl.create_default_context(cafile=certificates) if certificates else httpx.create_ssl_context()
    except OSError as error:
        raise Failed(f"SSL_CERT_FILE cannot be used: {error.strerror}") from None


def _proxy(url: str, environment: Mapping[str, str]) -> str | None:
    """The caller's, and not the engine's."""

    def variable(name: str) -> str:
        return environment.get(name) or environment.get(name.upper()) or ""

    parts = urlsplit(url)
    host = parts.hostname or ""
    exempt = [name.strip().lstrip(".") for name in variable("no_proxy").split(",")]
    if is_loopback(host) or any(name == "*" or f".{host}".endswith(f".{name}") for name in exempt if name):
        return None
    proxy = variable(f"{parts.scheme}_proxy")
    return (proxy if "://" in proxy else f"http://{proxy}") if proxy else None
