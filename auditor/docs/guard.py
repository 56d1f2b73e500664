"""Decides which URLs the browser may request, and at which addresses."""

import ipaddress
from urllib.parse import urlsplit

from auditor.addresses import Resolver, is_public
from auditor.config.values import is_loopback, is_url, origin_of
from auditor.errors import PageError

_NOT_LISTED = "is not in allowed_web_origins"


class Guard:
    def __init__(self, docs_url: str, origins: frozenset[str], resolver: Resolver, *, is_check: bool = False) -> None:
        self._origins = origins
        # `check` takes no TOML, so it cannot be advised to set a key.
        self._refusal = "is another site; to check a page there, give its own address" if is_check else _NOT_LISTED
        self._preview = origin_of(docs_url) if is_url(docs_url) and is_loopback(docs_url) else None
        self._resolver = resolver

    def allows(self, url: str) -> bool:
        try:
            self.checked(url)
        except PageError:
            return False
        return True

    def checked(self, url: str) -> str:
        """Returns the normalised URL, or raises PageError if its origin is not allowed. It makes no DNS lookup."""
        try:
            parts = urlsplit(url)
            origin = origin_of(url)
        except ValueError as error:
            raise PageError(url, "refused", "it is not a valid web address") from error
        if parts.scheme not in ("http", "https") or parts.username is not None:
            raise PageError(url, "refused", "only web addresses without a user name can be read")
        if origin != self._preview:
            # Old links, and servers behind a proxy, often say http for a site that speaks https.
            origin = origin.replace("http://", "https://", 1)
            if is_loopback(url):
                raise PageError(url, "refused", "a loopback address is read only when it is the docs' own")
        if origin not in self._origins:
            raise PageError(url, "refused", f"{origin} {self._refusal}")
        return origin + (parts.path or "/") + (f"?{parts.query}" if parts.query else "")

    def addresses(self, url: str) -> list[str]:
        """Resolves a checked URL to allowed addresses. Connect to these, since another lookup could give others."""
        parts = urlsplit(url)
        try:
            found = self._resolver(parts.hostname or "", parts.port or (443 if parts.scheme == "https" else 80))
        except (OSError, UnicodeError) as error:
            raise PageError(url, "unreachable", f"{parts.hostname} cannot be looked up: {error}") from error
        is_preview = origin_of(url) == self._preview
        for address in found:
            if not (ipaddress.ip_address(address).is_loopback if is_preview else is_public(address)):
                raise PageError(url, "refused", f"{parts.hostname} resolves to {address}, which is not allowed")
        return found
