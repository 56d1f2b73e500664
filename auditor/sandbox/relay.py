"""Fetches from a package source on the sandbox's behalf, so that the source's credential never goes in."""

import re
import socket
from collections.abc import Callable, Iterable
from email.message import Message
from urllib.parse import unquote, urljoin, urlsplit

import httpx

from auditor.ecosystems.registry import Source
from auditor.sandbox.package_settings import REGISTRIES
from auditor.sandbox.package_sources import PackageSources, endpoint

_MAX_LISTING_BYTES = 64 * 2**20


def is_package_request(source: Source, method: str, path: str) -> bool:
    """True for a package listing or download. The credential is never used to publish, or to read the account."""
    path = unquote(path)
    if method not in ("GET", "HEAD") or re.search(r"\.\.[/;]|[\\;%?#]", path):
        return False
    is_listing = path.startswith(unquote(urlsplit(source.url).path)) and "/-/" not in path
    return is_listing or bool(REGISTRIES[source.client].package_file.search(path))


def relay(
    client: socket.socket,
    sources: PackageSources,
    method: str,
    url: str,
    headers: Message,
    on_answer: Callable[[], None],
) -> None:
    """Fetches from the real source and sends its response to the client. Raises ConnectionError if there is none."""
    alias = urlsplit(url)
    source = sources.relayed[endpoint(url)[0]]
    real = urlsplit(source.url)
    real_url = alias._replace(scheme=real.scheme, netloc=real.netloc).geturl()
    sent = {name: headers[name] for name in ("Accept", "User-Agent") if name in headers}
    sent |= {"Authorization": source.authorization} if source.authorization else {}

    def disguised(text: bytes) -> bytes:
        return text.replace(f"{real.scheme}://{real.netloc}/".encode(), f"http://{alias.netloc}/".encode())

    try:
        with sources.client() as upstream, upstream.stream(method, real_url, headers=sent) as response:
            kind = response.headers.get("Content-Type", "application/octet-stream")
            head = [f"HTTP/1.1 {response.status_code} {response.reason_phrase}", f"Content-Type: {kind}"]
            if location := response.headers.get("Location"):
                sources.learn(urljoin(real_url, location))
                head.append(f"Location: {location}")
            body: Iterable[bytes] = response.iter_bytes()
            if not response.is_success:
                body = []  # An error page may quote the request, and so the credential.
            elif not REGISTRIES[source.client].package_file.search(alias.path):
                body = [disguised(_whole(body))]
            on_answer()
            client.sendall(disguised("\r\n".join([*head, "Connection: close", "", ""]).encode()))
            for chunk in body:
                client.sendall(chunk)
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise ConnectionError(str(error) or type(error).__name__) from error


def _whole(chunks: Iterable[bytes]) -> bytes:
    listing = bytearray()
    for chunk in chunks:
        listing += chunk
        if len(listing) > _MAX_LISTING_BYTES:
            raise ConnectionError("the listing is too large")
    return bytes(listing)
