"""Where Go gets modules and their checksums, and how it is pointed there."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from auditor.ecosystems.registry import (
    JsonCommand,
    Registry,
    Settings,
    Source,
    is_web_url,
    login_in,
    login_in_netrc,
    outside_projects,
    without_login,
)

_OWN_ADDRESS = "checksums, at an address of their own"
_PASSED_ON = ("GONOPROXY", "GONOSUMDB")


class ModuleProxy(Registry):
    """`direct` is left out, so that a module which no proxy has is told from a host that the sandbox refuses."""

    client = "go"
    package_file = re.compile(r"/@v/[^/]+\.(?:zip|mod)$")
    variable_prefixes: tuple[str, ...] = ("GOPR", "GONO", "GOSUMDB", "GOENV", "GOROOT", "XDG_CONFIG_")

    def settings_files(self) -> Iterable[Path]:
        folders = [os.environ.get("XDG_CONFIG_HOME") or "~/.config", "~/Library/Application Support"]
        return [Path(folder, "go/env") for folder in folders]

    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        return run(outside_projects("go", "env", "-json", "GOPROXY", "GOSUMDB", *_PASSED_ON))

    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        names = re.split(r"\s*[,|]\s*", settings.get("GOPROXY", ""))
        urls = (f"https://{name}" if "." in name and "://" not in name else name for name in names)
        # The checksum database is given as `NAME+KEY URL`, or by less of that.
        database, _, address = settings.get("GOSUMDB", "off").partition(" ")
        options = (*((name, settings.get(name, "")) for name in _PASSED_ON), ("GOSUMDB", database))
        proxies = [replace(self._source(url), options=options) for url in urls if is_web_url(url)]
        if not proxies or database == "off":
            return proxies
        by_name = Source(self.client, f"https://{database.partition('+')[0]}/", "checksums")
        return [*proxies, self._source(address, _OWN_ADDRESS) if address else by_name]

    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        variables = dict(sources[0].options)
        variables["GOPROXY"] = ",".join(source.url for source in sources if not source.scope)
        # With an address Go asks no proxy for checksums, so it gets one only if it had one.
        variables["GOSUMDB"] += "".join(f" {source.url}" for source in sources if source.scope == _OWN_ADDRESS)
        return variables

    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        script = 'cd /; export GOENV=off; go env GOPROXY | tr ",|" "  "; echo "//$(go env GOSUMDB)"'
        return ["sh", "-c", script] if not on_host or shutil.which("go") else ["false"]

    def _source(self, url: str, scope: str = "") -> Source:
        return Source(self.client, without_login(url), scope, login_in(url) or login_in_netrc(url), may_redirect=True)
