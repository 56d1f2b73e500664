"""Labels that name the owner of a container or a Job, so that a later run can clear it once that owner has gone."""

import hashlib
import os
import socket
import time
import uuid
from collections.abc import Mapping
from pathlib import Path

from auditor.sandbox.contract import SandboxSpec

_CLOCK_SLACK_SECONDS = 600


def ownership(prefix: str, spec: SandboxSpec) -> dict[str, str]:
    return {
        f"{prefix}run": spec.run_id,
        f"{prefix}machine": _machine(),
        f"{prefix}pid": str(os.getpid()),
        f"{prefix}expires": str(int(time.time() + spec.lifetime_seconds)),
    }


def is_abandoned(prefix: str, labels: Mapping[str, str]) -> bool:
    try:
        if time.time() > int(labels[f"{prefix}expires"]) + _CLOCK_SLACK_SECONDS:
            return True
        if labels[f"{prefix}machine"] == _machine() and os.name == "posix":
            os.kill(int(labels[f"{prefix}pid"]), 0)
    except ProcessLookupError:
        return True
    except (KeyError, ValueError, PermissionError):  # Not of our making, or the live run of another user.
        pass
    return False


def _machine() -> str:
    """Returns an id for this machine and its pid namespace, since one engine or account may serve several."""
    try:
        place = f"{Path('/proc/sys/kernel/random/boot_id').read_text()} {Path('/proc/self/ns/pid').readlink()}"
    except OSError:
        place = f"{socket.gethostname()} {uuid.getnode()}"  # Two laptops may well share a name.
    return hashlib.sha256(place.encode()).hexdigest()[:32]
