"""Who is signed in. Tokens stay here, in memory; a browser holds only a random id."""

import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field

COOKIE = "audit_session"
SCOPES = ("jobs", "inference-api")
MAX_SESSION_SECONDS = 2 * 3600
MAX_SESSIONS_PER_ACCOUNT = 10

Clock = Callable[[], float]


@dataclass(frozen=True, kw_only=True)
class Visitor:
    subject: str
    """The account's id, which stays the same when it is renamed."""
    name: str
    token: str = field(repr=False)
    scopes: frozenset[str]
    expires_at: float


class Sessions:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._visitors: dict[str, Visitor] = {}
        self._lock = threading.Lock()

    def open(self, visitor: Visitor) -> str:
        """Opens a session and returns its id. An account with too many sessions loses its oldest."""
        session = secrets.token_urlsafe(32)
        with self._lock:
            own = [key for key, other in self._visitors.items() if other.subject == visitor.subject]
            if len(own) >= MAX_SESSIONS_PER_ACCOUNT:
                del self._visitors[own[0]]
            self._visitors[session] = visitor
        return session

    def find(self, session: str | None) -> Visitor | None:
        """Returns the session's visitor, if any. It also forgets every token that has expired."""
        now = self._clock()
        with self._lock:
            self._visitors = {key: visitor for key, visitor in self._visitors.items() if visitor.expires_at > now}
            return self._visitors.get(session or "")

    def close(self, session: str | None) -> None:
        with self._lock:
            self._visitors.pop(session or "", None)
