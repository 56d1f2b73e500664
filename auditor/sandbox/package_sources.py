"""One sandbox's package sources: the settings that its clients get, and the hosts that the egress proxy allows."""

import html
import ipaddress
import ssl
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin, urlsplit

from auditor.ecosystems.registry import Registry, Source
from auditor.sandbox.package_settings import REGISTRIES, PackageSettings, remembered

if TYPE_CHECKING:
    import httpx


class PackageSources:
    def __init__(self, settings: PackageSettings) -> None:
        self._settings = settings
        self.relayed = {
            f"source-{number}.sandbox.internal": source
            for number, source in enumerate(settings.sources, 1)
            if _needs_relay(source)
        }
        """The sources that we relay, keyed by the made-up host name that the sandbox knows them by."""
        self._file_hosts: set[tuple[str, int]] | None = None
        self._asking = threading.Lock()

    @property
    def variables(self) -> dict[str, str]:
        return {name: value for registry, own in self._as_seen() for name, value in registry.variables(own).items()}

    @property
    def files(self) -> dict[str, str]:
        """The clients' settings files, by their path from the home folder."""
        return {path: text for registry, own in self._as_seen() for path, text in registry.files(own).items()}

    def _as_seen(self) -> Iterator[tuple[Registry, list[Source]]]:
        """Yields each client's sources, under the addresses that the sandbox has for them."""
        aliases = {source: f"http://{name}{urlsplit(source.url).path}" for name, source in self.relayed.items()}
        for client, registry in REGISTRIES.items():
            if own := [source for source in self._settings.sources if source.client == client]:
                yield registry, [replace(each, url=aliases.get(each, each.url)) for each in own]

    def includes(self, host: str, port: int) -> bool:
        # A relayed source has no direct way in: one on loopback would otherwise be open to any request.
        if any(endpoint(source.url) == (host, port) for source in self.relayed.values()):
            return False
        if any(endpoint(source.url) == (host, port) for source in self._settings.sources):
            return True
        with self._asking:
            if self._file_hosts is None:
                self._file_hosts = {endpoint(url) for source in self._settings.sources for url in self._files(source)}
            return (host, port) in self._file_hosts

    def learn(self, url: str) -> None:
        """Allows a host to which a relayed source has redirected the client."""
        self.includes(*endpoint(url))
        with self._asking:
            self._file_hosts = {*(self._file_hosts or ()), endpoint(url)}

    def client(self) -> "httpx.Client":
        import httpx

        from auditor.sandbox.proxy_transport import ProxyTransport

        trusted = ssl.create_default_context(cadata=self._settings.certificates or None)
        return httpx.Client(transport=ProxyTransport(trusted), trust_env=False, timeout=httpx.Timeout(60, connect=10))

    def _files(self, source: Source) -> list[str]:
        if not REGISTRIES[source.client].sample_page:
            return []
        return list(remembered(["files", source.url], lambda: self._ask_for_files(source)).get("urls", ()))

    def _ask_for_files(self, source: Source) -> dict[str, Any]:
        import httpx

        def login(url: str) -> dict[str, str]:
            is_due = source.authorization and endpoint(url) == endpoint(source.url)
            return {"Authorization": source.authorization} if is_due else {}

        registry = REGISTRIES[source.client]
        with suppress(httpx.HTTPError, httpx.InvalidURL), self.client() as client:
            page = client.get(source.url + registry.sample_page, headers=login(source.url), follow_redirects=True)
            visited = [*page.history, page]
            urls = [urljoin(str(page.url), html.unescape(link)) for link in registry.file_link.findall(page.text)[-1:]]
            for url in urls:
                with (
                    suppress(httpx.HTTPError),
                    client.stream("GET", url, headers=login(url), follow_redirects=True) as file,
                ):
                    visited += [*file.history, file]
            if page.is_success:
                origins = (urlsplit(url) for url in (*urls, *(str(response.url) for response in visited)))
                return {"urls": sorted({f"{origin.scheme}://{origin.netloc}" for origin in origins})}
        return {}


def endpoint(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    return (parts.hostname or "").rstrip("."), parts.port or (443 if parts.scheme == "https" else 80)


def _needs_relay(source: Source) -> bool:
    """True if the sandbox cannot use the source directly: it needs a credential, is on loopback, or is plain HTTP.

    Only relaying shows where one that may redirect sends its clients.
    """
    host, _ = endpoint(source.url)
    with suppress(ValueError):
        if ipaddress.ip_address(host).is_loopback:
            return True
    return bool(source.authorization) or source.may_redirect or host == "localhost" or source.url.startswith("http://")
