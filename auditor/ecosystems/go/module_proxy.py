"""Where Go gets modules and their checksums, and how it is pointed there."""

import os
import re
import shutil
from collections.abc import Iterable, Sequence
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

_CHECKSUMS = "checksums"
_PASSED_ON = ("GOSUMDB", "GONOSUMDB")


class ModuleProxy(Registry):
    """A module is never fetched from its own repository, so `direct` is left out."""

    client = "go"
    package_file = re.compile(r"/@v/[^/]+\.(?:zip|mod)$")
    variable_prefixes: tuple[str, ...] = (
        "GOPROXY",
        "GOSUMDB",
        "GONOSUMDB",
        "GOPRIVATE",
        "GOENV",
        "GOROOT",
        "XDG_CONFIG_",
    )

    def settings_files(self) -> Iterable[Path]:
        folders = [os.environ.get("XDG_CONFIG_HOME") or "~/.config", "~/Library/Application Support"]
        return [Path(folder, "go/env") for folder in folders]

    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        return run(outside_projects("go", "env", "-json", "GOPROXY", *_PASSED_ON))

    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        # The checksum database is given as `NAME+KEY URL`, or by less of that.
        database, _, address = settings.get("GOSUMDB", "off").partition(" ")
        options = (("GOSUMDB", database), ("GONOSUMDB", settings.get("GONOSUMDB", "")))
        urls = (
            url if "://" in url or "." not in url else f"https://{url}"
            for url in re.split(r"\s*[,|]\s*", settings.get("GOPROXY", ""))
        )
        proxies = [self._source(url, "", options) for url in urls if is_web_url(url)]
        if not proxies or database == "off":
            return proxies
        return [
            *proxies,
            self._source(
                address or f"https://{database.partition('+')[0]}", _CHECKSUMS, (("URL", "given" * bool(address)),)
            ),
        ]

    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        variables = dict(sources[0].options)
        variables["GOPROXY"] = ",".join(source.url for source in sources if not source.scope)
        # With an address Go asks no proxy for checksums, so it gets one only if it had one.
        if sources[-1].scope == _CHECKSUMS and dict(sources[-1].options)["URL"]:
            variables["GOSUMDB"] += f" {sources[-1].url}"
        return variables

    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        script = 'cd /; export GOENV=off; go env GOPROXY | tr ",|" "  "; echo "//$(go env GOSUMDB)"'
        return ["sh", "-c", script] if not on_host or shutil.which("go") else ["false"]

    def _source(self, url: str, scope: str, options: tuple[tuple[str, str], ...]) -> Source:
        login = login_in(url) or login_in_netrc(url)
        return Source(
            self.client, without_login(url), scope, login, options, may_redirect=not scope or bool(dict(options)["URL"])
        )
