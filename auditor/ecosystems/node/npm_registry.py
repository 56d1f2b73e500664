"""Where npm gets packages, and how it is pointed there."""

import base64
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from auditor.ecosystems.registry import (
    JsonCommand,
    Registry,
    Settings,
    Source,
    basic_login,
    is_web_url,
    login_in,
    without_login,
)

_WANTED_SETTINGS = ("registry", "userconfig", "globalconfig")


class NpmRegistry(Registry):
    client = "npm"
    sample_page = "npm/latest"
    file_link = re.compile(r'"tarball": ?"([^"#]+\.(?:tar\.gz|tgz))[#"]')
    variable_prefixes: tuple[str, ...] = ("NPM_CONFIG_",)

    def settings_files(self) -> Iterable[Path]:
        npm = shutil.which("npm")
        return [Path("~/.npmrc"), Path("/etc/npmrc"), *([Path(npm).parent.parent / "etc/npmrc"] if npm else [])]

    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        # With --global, the settings of whichever project we are run in do not count.
        answer = run([_npm(on_host=on_host), "config", "list", "--json", *(["--global"] if on_host else [])])
        settings = {name: value for name, value in answer.items() if name.rpartition(":")[2] in _WANTED_SETTINGS}
        return settings | {"certificate_file": answer.get("cafile")} if settings else {}

    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        secrets = _settings_with_secrets(settings) if on_host else {}
        registries: dict[str, Any] = {
            name.rpartition(":")[0]: secrets.get(name, url) if "***" in url else url  # npm masks a password in a URL.
            for name, url in settings.items()
            if name.rpartition(":")[2] == "registry" and is_web_url(url)
        }
        return [
            Source(self.client, without_login(url), scope, login_in(url) or _login_for(without_login(url), secrets))
            for scope, url in registries.items()
        ]

    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        return {
            f"npm_config_{source.scope}:registry" if source.scope else "npm_config_registry": source.url
            for source in sources
        }

    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        # npm refuses to read one file twice, so the second one does not exist.
        no_settings = ["--global", f"--userconfig={os.devnull}", "--globalconfig=/no-npm-settings"]
        return [_npm(on_host=on_host), "config", "get", "registry", *no_settings]


def _npm(*, on_host: bool) -> str:
    return (shutil.which("npm") if on_host else None) or "npm"


def _settings_with_secrets(answer: Settings) -> dict[str, str]:
    """Reads npm's settings files and variables directly, because npm will not print its credentials."""
    settings = {}
    for file in filter(None, (answer.get("globalconfig"), answer.get("userconfig"))):
        with suppress(OSError):
            for line in Path(file).read_text("utf-8-sig", errors="replace").splitlines():
                name, _, value = line.partition("=")
                settings[name.strip()] = os.path.expandvars(value.strip().strip("\"'"))
    for name, value in os.environ.items():
        if name.lower().startswith("npm_config_"):
            setting = name[len("npm_config_") :]
            settings[setting if setting.startswith("//") else setting.lower()] = value
    return settings


def _login_for(url: str, settings: dict[str, str]) -> str:
    """Returns the `Authorization` header that is set for the longest matching path, as npm does."""
    place = url.partition(":")[2].rstrip("/")
    while place.strip("/"):
        for prefix in (f"{place}/:", f"{place}:"):
            if token := settings.get(f"{prefix}_authToken"):
                return f"Bearer {token}"
            if pair := settings.get(f"{prefix}_auth"):
                return f"Basic {pair}"
            with suppress(KeyError, ValueError):
                password = base64.b64decode(settings[f"{prefix}_password"]).decode()
                return basic_login(settings[f"{prefix}username"], password)
        place = place.rpartition("/")[0]
    return ""
