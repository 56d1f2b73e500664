"""Sign-in by OpenID Connect. Gradio's own would put the token in a cookie, and pretend to work off a Space."""

import secrets
from typing import Any

from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from httpx2 import HTTPError
from joserfc.errors import JoseError
from starlette.middleware.sessions import SessionMiddleware

from auditor.reports.html import Views
from auditor.space.run_manager import RunManager
from auditor.space.settings import Provider
from auditor.space.visitors import COOKIE, MAX_SESSION_SECONDS, SCOPES, Visitor

_SECONDS_TO_SIGN_IN = 600
_PROVIDER_TIMEOUT_SECONDS = 20
_FAILURES = (AuthlibBaseError, JoseError, HTTPError, LookupError, ValueError)


def add_sign_in(app: FastAPI, provider: Provider, manager: RunManager, views: Views) -> None:
    hosts = manager.settings.space_hosts
    client = OAuth().register(
        "hub",
        client_id=provider.client_id,
        client_secret=provider.client_secret,
        server_metadata_url=f"{provider.url.rstrip('/')}/.well-known/openid-configuration",
        client_kwargs={
            "scope": " ".join(["openid", "profile", *SCOPES]),
            "code_challenge_method": "S256",
            "timeout": _PROVIDER_TIMEOUT_SECONDS,
        },
    )
    # This cookie holds the state of a sign-in that is under way, and never a token.
    app.add_middleware(
        SessionMiddleware,
        secret_key=secrets.token_urlsafe(32),
        session_cookie="audit_sign_in",
        path="/auth",
        max_age=_SECONDS_TO_SIGN_IN,
        https_only=bool(hosts),
    )

    def failed(reason: str, status: int) -> Response:
        return HTMLResponse(views.render("sign_in_failed.html", reason=reason), status)

    @app.get("/auth/carry")
    def carry() -> Response:
        """Stores the form's values, which are in the address's fragment, in this tab. Then it signs in."""
        return HTMLResponse(views.render("carry_form.html"))

    @app.get("/auth/login")
    async def login(request: Request) -> Response:
        # A Space is behind a proxy, so the request's own address is not the one that the visitor sees.
        host = request.url.hostname if request.url.hostname in hosts else next(iter(hosts), None)
        back = f"https://{host}/auth/callback" if host else str(request.url_for("callback"))
        try:
            onward: Response = await client.authorize_redirect(request, back)
        except _FAILURES:
            return failed("Hugging Face did not answer.", 502)
        return onward

    @app.get("/auth/callback")
    async def callback(request: Request) -> Response:
        try:
            visitor = _visitor(await client.authorize_access_token(request), manager.clock())
        except _FAILURES:
            return failed("It was declined, took too long, or was begun in another browser.", 400)
        manager.sessions.close(request.cookies.get(COOKIE))
        home = RedirectResponse("/", 303)
        # Lax keeps the cookie out of other sites' frames and requests, so none can spend a visitor's credit.
        session = manager.sessions.open(visitor)
        home.set_cookie(COOKIE, session, MAX_SESSION_SECONDS, httponly=True, secure=bool(hosts), samesite="lax")
        return home

    @app.post("/auth/logout")
    def logout(request: Request) -> Response:
        manager.sessions.close(request.cookies.get(COOKIE))
        home = RedirectResponse("/", 303)
        home.delete_cookie(COOKIE)
        return home


def _visitor(grant: dict[str, Any], now: float) -> Visitor:
    account = grant["userinfo"]
    return Visitor(
        subject=account["sub"],
        name=account["preferred_username"],
        token=grant["access_token"],
        # OAuth leaves `scope` out when all that was asked for is granted.
        scopes=frozenset(grant["scope"].split() if "scope" in grant else SCOPES),
        expires_at=now + min(float(grant["expires_in"]), MAX_SESSION_SECONDS),
    )
