"""Follows a Space's build until it runs its newest commit, or fails to."""

from collections.abc import Iterator
from functools import partial
from time import monotonic, sleep

from auditor.errors import HubError
from auditor.hub.client import Hub

POLL_SECONDS = 5.0
MAX_MINUTES = 20
SETTLE_SECONDS = 120
"""After a commit the Hub reports the earlier build's state for a while. A state that lasts this long is final."""

_UNDER_WAY = ("BUILDING", "RUNNING_BUILDING", "APP_STARTING", "RUNNING_APP_STARTING")
_HEALTHY = ("RUNNING", "SLEEPING")


def follow_build(hub: Hub, space: str) -> Iterator[str]:
    """Yields each new stage, in lower case. Raises `HubError` unless the Space ends up with its newest commit."""
    purpose = f"read the state of {space}"
    head = hub.persist(purpose, partial(hub.head, "space", space))
    began = last_busy = monotonic()
    shown = ""
    while True:
        runtime, now = hub.persist(purpose, partial(hub.api.get_space_runtime, space)), monotonic()
        stage, commit = runtime.stage.lower().replace("_", " "), runtime.raw.get("sha")
        if runtime.stage in _UNDER_WAY:
            last_busy = now
            if stage != shown:
                yield (shown := stage)
        elif commit == head or now - last_busy > SETTLE_SECONDS:
            break
        if now - began > MAX_MINUTES * 60:
            raise HubError(f"The Space is still {stage} after {MAX_MINUTES} minutes. See {hub.url('space', space)}")
        sleep(POLL_SECONDS)
    if runtime.stage not in _HEALTHY:
        reason = runtime.raw.get("errorMessage") or ""
        raise HubError(f"The Space is not running: {stage}. See {hub.url('space', space)}\n{reason}".strip())
    if commit not in (head, None):
        raise HubError(f"The Space still runs an earlier commit. Restart it at {hub.url('space', space)}/settings")
    yield stage
