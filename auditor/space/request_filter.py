"""Refuses requests from other sites, oversized ones, and those to parts of Gradio that this app does not use."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from auditor.config.values import is_loopback
from auditor.space.settings import Settings

MAX_REQUEST_BYTES = 500_000
_TOO_LARGE = f"A request may hold {MAX_REQUEST_BYTES:,} bytes at most."
_UNUSED_ROUTES = tuple(
    f"/gradio_api/{route}" for route in ("upload", "file", "proxy", "deep_link", "process_recording")
)
# Gradio's own scripts need inline code and eval. This still blocks every request to another host.
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class RequestFilter:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings
        self._policy = _POLICY if settings.public else f"{_POLICY}; frame-ancestors 'none'"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).setdefault("Content-Security-Policy", self._policy)
            await send(message)

        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await (self._refusal(scope) or self._app)(scope, _limited(receive), send_with_policy)

    def _refusal(self, scope: Scope) -> ASGIApp | None:
        headers = Headers(scope=scope)
        if self._is_foreign(headers):
            return PlainTextResponse("This app answers only its own pages, at its own address.", 403)
        if scope["path"].startswith(_UNUSED_ROUTES):
            return PlainTextResponse("Not found", 404)
        if int(headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(_TOO_LARGE, 413)
        return None

    def _is_foreign(self, headers: Headers) -> bool:
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin is not None and origin.partition("://")[2] not in (host, *self._settings.space_hosts):
            return True
        # Any site can point a name of its own at 127.0.0.1, and would then count as our own origin.
        return not self._settings.public and not _names_loopback(host)


def _limited(receive: Receive) -> Receive:
    """Wraps `receive` to enforce the size limit, since a chunked request states no length."""
    received = 0

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > MAX_REQUEST_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counting


def _names_loopback(host: str) -> bool:
    try:
        return is_loopback(f"//{host}")
    except ValueError:
        return False
