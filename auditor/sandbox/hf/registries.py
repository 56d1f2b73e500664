"""Asks package managers for the hosts of their public registries, since the Hub cannot reach a private mirror."""

import os
import shlex
import subprocess
from contextlib import suppress
from urllib.parse import urlsplit

from auditor.ecosystems.registry import Registry
from auditor.sandbox.contract import Sandbox

_ASKING_SECONDS = 30


def ask_this_machine(registry: Registry) -> list[str]:
    """Returns the hosts that this machine's client uses by default, or none if it is not installed."""
    env = {name: value for name, value in os.environ.items() if not name.upper().startswith(registry.variable_prefixes)}
    with suppress(OSError, subprocess.SubprocessError):
        command = registry.defaults_command(on_host=True)
        asked = subprocess.run(command, input=b"", capture_output=True, env=env, timeout=_ASKING_SECONDS)
        return _hosts_in(asked.stdout)
    return []


def ask_the_image(registry: Registry, sandbox: Sandbox) -> list[str]:
    command = shlex.join(registry.defaults_command(on_host=False))
    return _hosts_in(sandbox.run(command, timeout=_ASKING_SECONDS).stdout.head)


def _hosts_in(answer: bytes) -> list[str]:
    return [host for url in answer.decode(errors="replace").split() if (host := urlsplit(url).hostname)]
