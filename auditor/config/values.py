"""Validated value types that the config's tables use."""

import re
from typing import Annotated
from urllib.parse import urlsplit, urlunsplit

from pydantic import AfterValidator, BeforeValidator, StringConstraints

LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "::1")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_HOST = re.compile(r"[\w-]+(\.[\w-]+)*\.?|[0-9a-f:]+")
_ENDPOINT = re.compile(r"([a-z0-9-]+(?:\.[a-z0-9-]+)*)\.?(?::([0-9]{1,5}))?")


def is_url(location: str) -> bool:
    return "://" in location


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in LOOPBACK_HOSTS


def origin_of(url: str) -> str:
    parts = urlsplit(url)
    host = parts.hostname or ""
    port = "" if parts.port in (None, _DEFAULT_PORTS.get(parts.scheme)) else f":{parts.port}"
    return f"{parts.scheme}://{f'[{host}]' if ':' in host else host}{port}"


def _web_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(parts.hostname or ""):
        raise ValueError(f"{url!r} is not a web address; write it like https://docs.example.com")
    if parts.username is not None:
        raise ValueError("a URL must not hold a user name or password, since it is stored with the results")
    rest = urlunsplit(("", "", parts.path, parts.query, parts.fragment))
    return origin_of(url) + ("" if rest == "/" else rest)


def _secure_url(url: str) -> str:
    url = _web_url(url)
    if url.startswith("http://") and not is_loopback(url):
        raise ValueError(f"{url!r} must use https; plain http is only for a preview on localhost")
    return url


def _variable_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        # Not echoed: people paste the secret itself where its name belongs.
        raise ValueError("expected a variable's name, such as ACME_API_KEY")
    return name


def split_secret(secret: str) -> tuple[str, list[tuple[str, int]]]:
    """Returns the name in `NAME` or `NAME@host:port,host`, and each host with its port."""
    name, is_bound, hosts = secret.partition("@")
    endpoints = []
    for host in hosts.lower().split(",") if is_bound else ():
        found = _ENDPOINT.fullmatch(host.strip())
        if not found or not 0 < (port := int(found[2] or 443)) < 2**16:
            raise ValueError("expected a host after the @, such as api.acme.dev or api.acme.dev:8443, with no * or URL")
        if found[1] in LOOPBACK_HOSTS:
            raise ValueError(
                "localhost is the sandbox itself, so no secret can be bound to it; give a mock a dummy key"
            )
        endpoints.append((found[1], port))
    return _variable_name(name), endpoints


def _secret(secret: str) -> str:
    split_secret(secret)
    return secret


def _host_name(host: str) -> str:
    if not _HOST.fullmatch(host.lower().removeprefix("*.")):
        raise ValueError(f"{host!r} is not a host name; write it like api.example.com or *.example.com")
    return host.lower().removesuffix(".")


AnyCase = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
WebUrl = Annotated[Text, AfterValidator(_web_url)]
SecureUrl = Annotated[Text, AfterValidator(_secure_url)]
Origin = Annotated[SecureUrl, AfterValidator(origin_of)]
DocsLocation = Annotated[Text, AfterValidator(lambda where: _secure_url(where) if is_url(where) else where)]
VariableName = Annotated[Text, AfterValidator(_variable_name)]
Secret = Annotated[Text, AfterValidator(_secret)]
HostName = Annotated[Text, AfterValidator(_host_name)]
