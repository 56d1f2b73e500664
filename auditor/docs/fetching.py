"""One guarded GET, bounded in time, redirects and size, at a pace that the site allows."""

import math
import re
import ssl
import time
import zlib
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property, partial
from http import HTTPStatus

import httpx

from auditor import __version__
from auditor.config.values import origin_of
from auditor.docs import page_limits
from auditor.docs.cache import Answer, WebCache
from auditor.docs.guard import Guard
from auditor.docs.links import resolve_link
from auditor.docs.source import size_limit, too_large
from auditor.errors import PageError, PageProblem
from auditor.proxies import Proxy, proxy_for
from auditor.threads import in_background

Transport = Callable[[], httpx.BaseTransport]
"""Makes the transport for one direct request, to an address that the guard has allowed."""

_PROBLEMS: dict[int, PageProblem] = {
    401: "login_wall",
    403: "forbidden",
    404: "not_found",
    406: "not_a_document",
    410: "not_found",
    451: "forbidden",
}
_SIGN_IN = re.compile(r"[/.](log-?in|sign[-_]?in|sso|oauth2?|authorize)([/.?]|$)", re.IGNORECASE)
_PRIVATE = re.compile(r"\b(private|no-store)\b", re.IGNORECASE)
_MAX_TRIES = 6
_CONNECT_SECONDS = 10
_GZIP_OR_ZLIB = zlib.MAX_WBITS | 32


@dataclass(frozen=True)
class Fetched:
    url: str
    """The final URL, after redirects."""
    media_type: str
    text: str


class _TooSoonError(PageError):
    def __init__(self, url: str, seconds: float = 0) -> None:
        wait = f", and takes no more for {math.ceil(seconds)} s" if seconds else ""
        super().__init__(url, "rate_limited", f"the site limits how many pages we may ask for{wait}")
        self.seconds = seconds


class Fetcher:
    def __init__(self, guard: Guard, transport: Transport | None, shared: WebCache) -> None:
        self._guard, self._shared = guard, shared
        self._transport = transport or (lambda: httpx.HTTPTransport(verify=self._trust))

    @cached_property
    def _trust(self) -> ssl.SSLContext:
        context = httpx.create_ssl_context()
        context.load_default_certs()
        return context

    def get(self, url: str, accept: str, *, seconds: float | None = None, sparing: bool = False) -> Fetched:
        """Fetches a URL, following redirects. Waiting for a rate limit does not count against `seconds`."""
        patience: float = page_limits.EXTRAS_SECONDS if sparing or seconds else page_limits.RATE_LIMIT_SECONDS
        follow = partial(self._follow, url, accept, seconds or page_limits.FETCH_SECONDS, sparing)
        for _ in range(_MAX_TRIES - 1):
            try:
                return follow()
            except _TooSoonError as error:
                patience -= error.seconds
                if patience < 0:
                    raise
                time.sleep(error.seconds)
        return follow()

    def _follow(self, first: str, accept: str, seconds: float, sparing: bool) -> Fetched:
        url, deadline = self._guard.checked(first), time.monotonic() + seconds
        for _ in range(page_limits.REDIRECTS + 1):
            try:
                answer = self._shared.answer((url, accept), partial(self._ask, url, accept, deadline, sparing))
            except (TimeoutError, httpx.ReadTimeout) as error:
                raise PageError(first, "unreachable", f"it did not arrive within {seconds} s") from error
            except (httpx.InvalidURL, UnicodeError) as error:
                raise PageError(first, "refused", "it is not a valid web address") from error
            except httpx.ProxyError as error:
                raise PageError(first, "unreachable", f"the proxy did not connect to it: {error}") from error
            except (httpx.HTTPError, OSError, zlib.error, LookupError) as error:
                raise PageError(first, "unreachable", str(error) or type(error).__name__) from error
            if answer.location is None:
                return self._fetched(url, answer)
            target = resolve_link(answer.location, url)
            if _SIGN_IN.search(target) and not _SIGN_IN.search(first) and not self._guard.allows(target):
                raise PageError(first, "login_wall", "it redirects to a sign-in page")
            url = self._guard.checked(target)
        raise PageError(first, "unreachable", f"it redirects more than {page_limits.REDIRECTS} times")

    def _fetched(self, url: str, answer: Answer) -> Fetched:
        if httpx.codes.is_success(answer.status):
            return Fetched(url, answer.media_type, answer.text)
        said = f"the site answered {answer.status} {httpx.codes.get_reason_phrase(answer.status)}".strip()
        if answer.status == HTTPStatus.FORBIDDEN and self._shared.quota(origin_of(url)).was_exceeded:
            raise PageError(url, "rate_limited", f"{said}, soon after we had met its rate limit")
        raise PageError(url, _PROBLEMS.get(answer.status, "unreachable"), said)

    def _ask(self, url: str, accept: str, deadline: float, sparing: bool) -> Answer:
        quota, proxy = self._shared.quota(origin_of(url)), proxy_for(url)
        number = quota.taken + 1
        if wait := quota.take(sparing=sparing):
            raise _TooSoonError(url, wait)

        def exchange(wire: httpx.BaseTransport) -> Answer:
            with closing(self._request(wire, url, self._hosts_to_ask(url, proxy), accept, deadline)) as response:
                if quota.note(response.status_code, response.headers, number=number):
                    raise _TooSoonError(url)
                return _read(url, response)

        # A socket's timeout restarts with each byte and does not cover DNS, so the deadline is enforced here.
        with self._through(proxy) if proxy else self._transport() as wire:
            return in_background(partial(exchange, wire)).result(max(0, deadline - time.monotonic()))

    def _through(self, proxy: Proxy) -> httpx.BaseTransport:
        return httpx.HTTPTransport(verify=self._trust, proxy=httpx.Proxy(proxy.url, headers=proxy.headers))

    def _hosts_to_ask(self, url: str, proxy: Proxy | None) -> list[str]:
        """Returns the addresses to connect to, or for a proxy the host's name, which only the proxy may be able to
        resolve.
        """
        if not proxy:
            return self._guard.addresses(url)
        try:
            self._guard.addresses(url)
        except PageError as error:
            if error.problem == "refused":
                raise
        return [httpx.URL(url).host]

    def _request(
        self, wire: httpx.BaseTransport, url: str, hosts: list[str], accept: str, deadline: float
    ) -> httpx.Response:
        named = httpx.URL(url)
        headers = {
            "Host": named.netloc.decode(),
            "Accept": accept,
            "Accept-Encoding": "gzip",
            "User-Agent": f"readiness-audit/{__version__}",
        }
        failure: Exception = httpx.ConnectError(f"{named.host} has no address")
        for host in hosts:
            if (left := deadline - time.monotonic()) <= 0:
                raise TimeoutError
            timeout = httpx.Timeout(left, connect=min(left, _CONNECT_SECONDS))
            extensions = {"sni_hostname": named.raw_host.decode(), "timeout": timeout.as_dict()}
            request = httpx.Request("GET", named.copy_with(host=host), headers=headers, extensions=extensions)
            try:
                return wire.handle_request(request)
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                failure = error
        raise failure


def _read(url: str, response: httpx.Response) -> Answer:
    status, headers = response.status_code, response.headers
    # A query may be a signature that gives one person temporary access, so such a response is not shared.
    is_public = "?" not in url and not _PRIVATE.search(headers.get("cache-control", ""))
    if response.has_redirect_location:
        return Answer(status, headers["location"], shareable=is_public and "?" not in headers["location"])
    if not response.is_success:
        return Answer(status, shareable=is_public and _PROBLEMS.get(status) == "not_found")
    media_type = headers.get("content-type", "").partition(";")[0].strip().lower()
    text = _body(url, response).decode(response.encoding or "utf-8", errors="replace")
    return Answer(status, None, media_type, text, shareable=is_public)


def _body(url: str, response: httpx.Response) -> bytearray:
    """Reads the body up to the size limit. We decompress it ourselves, since httpx inflates whole chunks unchecked."""
    encoding = response.headers.get("content-encoding", "identity").lower()
    if encoding not in ("identity", "gzip", "deflate"):
        raise PageError(url, "unreachable", f"it came in an encoding that was not asked for ({encoding})")
    inflater = zlib.decompressobj(_GZIP_OR_ZLIB)
    body, limit = bytearray(), size_limit(url)
    for chunk in response.iter_raw():
        body += chunk if encoding == "identity" else inflater.decompress(chunk, limit + 1 - len(body))
        if max(len(body), response.num_bytes_downloaded) > limit:
            raise too_large(url)
    if encoding != "identity" and not inflater.eof:
        raise PageError(url, "unreachable", "it was cut short")
    return body
