"""Where pip gets packages, and how pip and uv are pointed there."""

import os
import re
import shutil
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import urlsplit

from auditor.ecosystems.registry import (
    JsonCommand,
    Registry,
    Settings,
    Source,
    is_web_url,
    login_in,
    login_in_netrc,
    without_login,
)

# `pip config` shows neither defaults nor which of several settings wins, so pip's parser is asked.
_ASK_SETTINGS = """
import json
from pip._internal.commands import create_command
options, _ = create_command("install").parse_args([])
print(json.dumps({"urls": [options.index_url, *options.extra_index_urls], "certificate_file": options.cert}))
"""
_ASK_DEFAULTS = "from pip._internal.models.index import PyPI; print(PyPI.simple_url, '//' + PyPI.file_storage_domain)"


class PipRegistry(Registry):
    client = "pip"
    sample_page = "pip/"
    file_link = re.compile(r'href="([^"#]+\.(?:whl|tar\.gz|tgz))[#"]')
    variable_prefixes: tuple[str, ...] = ("PIP_", "XDG_CONFIG_")

    def settings_files(self) -> Iterable[Path]:
        folders = ["/etc", "/etc/xdg/pip", "~/.pip", "~/.config/pip", "~/Library/Application Support/pip", sys.prefix]
        named = (value for name, value in os.environ.items() if name.startswith("XDG_CONFIG_"))
        folders += [f"{folder}/pip" for value in named for folder in value.split(":")]
        return [Path(folder, "pip.conf") for folder in folders]

    def ask_settings(self, run: JsonCommand, *, on_host: bool) -> Settings:
        if not on_host:
            return run(["python3", "-c", _ASK_SETTINGS])
        interpreters = filter(None, (sys.executable, shutil.which("python3")))
        return next(filter(None, (run([python, "-I", "-c", _ASK_SETTINGS]) for python in interpreters)), {})

    def sources(self, settings: Settings, *, on_host: bool) -> list[Source]:
        return [
            Source(self.client, without_login(url), authorization=login_in(url) or login_in_netrc(url))
            for url in settings.get("urls", ())
            if is_web_url(url)
        ]

    def variables(self, sources: Sequence[Source]) -> dict[str, str]:
        first, *others = [source.url for source in sources]
        variables = {"PIP_INDEX_URL": first, "UV_DEFAULT_INDEX": first}
        if extra := " ".join(others):
            variables |= {"PIP_EXTRA_INDEX_URL": extra, "UV_EXTRA_INDEX_URL": extra}
        # pip refuses plain HTTP unless it is told to trust the host.
        if plain := [urlsplit(source.url).netloc for source in sources if source.url.startswith("http://")]:
            variables["PIP_TRUSTED_HOST"] = " ".join(plain)
        return variables

    def defaults_command(self, *, on_host: bool) -> Sequence[str]:
        return [sys.executable, "-I", "-c", _ASK_DEFAULTS] if on_host else ["python3", "-c", _ASK_DEFAULTS]
