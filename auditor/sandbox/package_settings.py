"""Where this machine's package managers get packages. Each one is asked, and its answer is cached on disk."""

import base64
import hashlib
import json
import os
import re
import shlex
import shutil
import ssl
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from auditor.ecosystems import ECOSYSTEMS, ecosystems_in_sandbox
from auditor.ecosystems.registry import Registry, Settings, Source
from auditor.sandbox.contract import Sandbox

REGISTRIES = {ecosystem.registry.client: ecosystem.registry for ecosystem in ECOSYSTEMS}
_REMEMBERED_SECONDS = 24 * 3600
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----")
_CERTIFICATE_VARIABLES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "NODE_EXTRA_CA_CERTS")
_PASSWORD_IN_URL = re.compile(r"://[^/\s\"]*@")


@dataclass(frozen=True)
class PackageSettings:
    sources: tuple[Source, ...] = ()
    certificates: str = field(default="", repr=False)

    @property
    def credentials(self) -> list[str]:
        found = []
        for scheme, _, value in (source.authorization.partition(" ") for source in self.sources):
            if scheme == "Basic":
                with suppress(ValueError):
                    user, _, password = base64.b64decode(value).decode().partition(":")
                    found.append(password or user)
            found += [value or scheme] if scheme else []  # Cargo's tokens have no scheme.
        return found

    def completed_by(self, sandbox: Sandbox, language: str = "") -> Self:
        """Adds the sources of each client that only the image has. Call it before any page's command has run."""

        def run(words: Sequence[str]) -> Settings:
            return _parsed(sandbox.run(shlex.join(words), timeout=30).stdout.head)

        known = {source.client for source in self.sources}
        added: list[Source] = []
        clients = {ecosystem.registry.client for ecosystem in ecosystems_in_sandbox(language)}
        for client in sorted(clients & sandbox.facts.tools.keys() - known):
            ask = partial(REGISTRIES[client].ask_settings, run, on_host=False)
            added += REGISTRIES[client].sources(remembered([client, sandbox.facts.image], ask), on_host=False)
        return replace(self, sources=(*self.sources, *added))


def read_package_settings(language: str = "") -> PackageSettings:
    registries = [ecosystem.registry for ecosystem in ecosystems_in_sandbox(language)]
    with ThreadPoolExecutor() as pool:
        answers = dict(zip(registries, pool.map(_host_settings, registries), strict=True))
    sources = (source for registry, answer in answers.items() for source in registry.sources(answer, on_host=True))
    return PackageSettings(tuple(sources), _certificates(*(each.get("certificate_file") for each in answers.values())))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "readiness-audit"


def remembered(key: object, ask: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """Returns `ask()`, cached on disk for a day. An answer that is empty or holds a password is never stored."""
    folder = cache_folder()
    file = folder / f"{hashlib.sha256(json.dumps(key).encode()).hexdigest()[:32]}.json"
    with suppress(OSError):
        if time.time() - file.stat().st_mtime < _REMEMBERED_SECONDS and (answer := _parsed(file.read_bytes())):
            return answer
    answer = ask()
    if answer and not _PASSWORD_IN_URL.search(text := json.dumps(answer)):
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            with tempfile.NamedTemporaryFile("w", dir=folder, delete=False) as draft:
                draft.write(text)
            Path(draft.name).replace(file)
    return answer


def _host_settings(registry: Registry) -> Settings:
    return remembered(_fingerprint(registry), partial(registry.ask_settings, _ask, on_host=True))


def _fingerprint(registry: Registry) -> list[object]:
    """Returns a cache key that changes whenever the client's answer might."""
    prefixes = registry.variable_prefixes
    variables = {name: value for name, value in os.environ.items() if name.upper().startswith(prefixes)}
    files = [*registry.settings_files(), *map(Path, variables.values())]
    changed = {}
    for file in files:
        with suppress(OSError, RuntimeError):
            if file.expanduser().is_file():
                changed[str(file.expanduser())] = file.expanduser().stat().st_mtime_ns
    return [registry.client, sorted(variables.items()), changed, shutil.which(registry.client), sys.prefix]


def _ask(arguments: Sequence[str]) -> Settings:
    try:
        return _parsed(subprocess.run(arguments, input=b"", capture_output=True, timeout=60, check=True).stdout)
    except (OSError, subprocess.SubprocessError):
        return {}


def _parsed(answer: bytes) -> dict[str, Any]:
    try:
        return dict(json.loads(answer))
    except (ValueError, TypeError):
        return {}


def _certificates(*named: str | None) -> str:
    """Returns the certificates that this machine trusts. Nothing else is taken, since a file may hold a private key."""
    import certifi

    files = [ssl.get_default_verify_paths().cafile or certifi.where(), *map(os.environ.get, _CERTIFICATE_VARIABLES)]
    found: list[str] = []
    for file in dict.fromkeys(filter(None, [*files, *named])):
        with suppress(OSError):
            found += _CERTIFICATE.findall(Path(file).read_text("ascii", errors="replace"))
    return "".join(f"{certificate}\n" for certificate in dict.fromkeys(found))
