"""The public registries' hosts, as pip and npm know them before any setting. The Hub cannot reach a private mirror."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from urllib.parse import urlsplit

from auditor.sandbox.contract import Language, Sandbox

_ASK_PIP = "from pip._internal.models.index import PyPI; print(PyPI.simple_url, '//' + PyPI.file_storage_domain)"
# With --global, a project's settings do not count. npm refuses to read one file twice, so the second does not exist.
_ASK_NPM = ["config", "get", "registry", "--global", f"--userconfig={os.devnull}", "--globalconfig=/no-npm-settings"]
_ASKING_SECONDS = 30


def ask_this_machine(language: Language) -> list[str]:
    """Empty where the client is not installed."""
    questions = {"python": [sys.executable, "-I", "-c", _ASK_PIP], "node": [shutil.which("npm") or "npm", *_ASK_NPM]}
    env = {name: value for name, value in os.environ.items() if not name.lower().startswith("npm_config_")}
    with suppress(OSError, subprocess.SubprocessError):
        asked = subprocess.run(questions[language], input=b"", capture_output=True, env=env, timeout=_ASKING_SECONDS)
        return _hosts_in(asked.stdout)
    return []


def ask_the_image(language: Language, sandbox: Sandbox) -> list[str]:
    questions = {"python": ["python3", "-c", _ASK_PIP], "node": ["npm", *_ASK_NPM]}
    return _hosts_in(sandbox.run(shlex.join(questions[language]), timeout=_ASKING_SECONDS).stdout.head)


def _hosts_in(answer: bytes) -> list[str]:
    return [host for url in answer.decode(errors="replace").split() if (host := urlsplit(url).hostname)]
