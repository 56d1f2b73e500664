"""Where Cargo gets crates, and how it is pointed there. Only a sparse index is followed."""

import os
import re
import tomllib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import tomli_w

from auditor.ecosystems.registry import JsonCommand, Registry, Settings, Source, login_in, without_login

_PUBLIC = "crates-io"
_MAX_REPLACEMENTS = 10
# Cargo shows its settings only as an unstable feature, and its built-in index only in its log. Nothing is fetched.
_DEFAULT_HOST = r"""home=$(mktemp -d); cd /
host=$(CARGO_HOME=$home CARGO_LOG=cargo::sources=debug cargo install --offline a 2>&1 |
    sed -n 's|.*/registry/index/\([^/]*\)-[0-9a-f]*/.*|\1|p' | head -n 1); rm -r "$home"
"""
_ASK_SETTINGS = f"""{_DEFAULT_HOST}
settings=$(RUSTC_BOOTSTRAP=1 cargo -Z unstable-options config get --format json) &&
    printf '{{"host": "%s", "settings": %s}}' "$host" "$settings"
"""
_ASK_DEFAULTS = f"""{_DEFAULT_HOST}
test "$host" && echo "//$host" &&
    curl -sS --max-time 10 "https://$host/config.json" | tr '",' '  ' | grep -o 'dl *: *[^ ]*'
"""


class CargoRegistry(Registry):
    client = "cargo"
    sample_page = "config.json"
    file_link = re.compile(r'"dl": *"([^"{]+)')
    package_file = re.compile(r"\.crate$|/\d+\.\d+\.\d+[^/]*/download$")
    variable_prefixes: tuple[str, ...] = ("CARGO_HOME", "CARGO_REGISTRIES_", "CARGO_HTTP_", "RUSTUP_")

    def settings_files(self) -> Iterable[Path]:
        return [folder / name for folder in (_home(), Path("/.cargo")) for name in ("config.toml", "config")]

    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        """Keeps addresses alone, since the answer is cached and the settings may hold a token."""
        if not (answer := run(["sh", "-c", _ASK_SETTINGS])):
            return {}
        settings, public = answer["settings"], f"sparse+https://{answer['host']}/" * bool(answer["host"])
        indexes = {name: keys.get("index", "") for name, keys in settings.get("registries", {}).items()}
        for variable, value in os.environ.items() if on_host else ():
            if found := re.fullmatch(r"CARGO_REGISTRIES_(\w+)_INDEX", variable):
                indexes[found[1].lower().replace("_", "-")] = value
        name, replaced = _PUBLIC, settings.get("source", {})
        for _ in range(_MAX_REPLACEMENTS):
            name = replaced.get(name, {}).get("replace-with", name)
        main = public if name == _PUBLIC else indexes.get(name) or replaced.get(name, {}).get("registry", "")
        return {
            "indexes": [["", name, main], *([each, each, url] for each, url in indexes.items() if each != _PUBLIC)],
            "certificate_file": settings.get("http", {}).get("cainfo"),
        }

    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        sparse = (
            (scope, name, index.removeprefix("sparse+"))
            for scope, name, index in settings.get("indexes", ())
            if index.startswith("sparse+")
        )
        return [
            Source(
                self.client,
                without_login(url),
                scope,
                login_in(url) or (_token(name) if on_host else ""),
                (("name", name),),
            )
            for scope, name, url in sparse
        ]

    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        return {}

    def files(self, sources: Sequence[Source]) -> dict[str, str]:
        """No variable replaces a source. The relay has the real token, but Cargo insists on one of its own."""
        registries: dict[str, Any] = {}
        settings: dict[str, Any] = {"registries": registries}
        for source in sources:
            if (name := dict(source.options)["name"]) != _PUBLIC and name not in registries:
                registries[name] = {"index": f"sparse+{source.url}"}
                registries[name] |= (
                    {"token": "relayed", "credential-provider": "cargo:token"} if source.authorization else {}
                )
                settings |= {} if source.scope else {"source": {_PUBLIC: {"replace-with": name}}}
        return {".cargo/config.toml": tomli_w.dumps(settings)} if registries else {}

    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        return ["sh", "-c", _ASK_DEFAULTS]


def _home() -> Path:
    return Path(os.environ.get("CARGO_HOME") or "~/.cargo").expanduser()


def _token(registry: str) -> str:
    """The public registry's token is for publishing, and is never read."""
    tokens = [os.environ.get(f"CARGO_REGISTRIES_{registry.upper().replace('-', '_')}_TOKEN")]
    for name in ("credentials.toml", "config.toml"):
        with suppress(OSError, ValueError, KeyError):
            tokens.append(tomllib.loads((_home() / name).read_text("utf-8"))["registries"][registry]["token"])
    return "" if registry == _PUBLIC else next(filter(None, tokens), "")
