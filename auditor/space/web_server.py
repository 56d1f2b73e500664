"""Puts the page, sign-in and downloads behind the request filter, and serves them."""

import socket
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import cast

import gradio as gr
import uvicorn
from fastapi import FastAPI
from gradio.routes import App
from starlette.concurrency import run_in_threadpool
from starlette.routing import Mount

from auditor.errors import UsageError
from auditor.reports.html import Views
from auditor.space.downloads import add_downloads, add_reports
from auditor.space.layout import TEMPLATES, build_page, theme
from auditor.space.request_filter import RequestFilter
from auditor.space.run_manager import RunManager
from auditor.space.run_store import LocalRunStore, PublishedRunStore
from auditor.space.settings import Settings
from auditor.space.signin import add_sign_in


def serve(settings: Settings) -> None:
    with listen(settings) as listener, tempfile.TemporaryDirectory(prefix="readiness-audit-") as scratch:
        server = Server(RunManager(replace(settings, folder=Path(scratch)) if settings.public else settings))
        host, port, *_ = listener.getsockname()
        print(f"Serving on http://{f'[{host}]' if ':' in host else host}:{port} (Ctrl-C to stop)", flush=True)
        with suppress(KeyboardInterrupt):
            server.run([listener])


def listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise UsageError(f"port {settings.port} cannot be used: {error.strerror}") from None


class Server(uvicorn.Server):
    def __init__(self, manager: RunManager) -> None:
        self._manager = manager
        # No access log, since a sign-in's code is in its address.
        super().__init__(
            uvicorn.Config(
                self._load, factory=True, log_level="warning", access_log=False, ws="none", timeout_graceful_shutdown=5
            )
        )

    def _load(self) -> FastAPI:
        """Builds the app, inside the server's event loop. Outside one, Gradio opens loops and never closes them."""
        self._app = _build_app(self._manager)
        return self._app

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Stops the runs and the server.

        Open tabs never disconnect by themselves, so Gradio is told to end their streams.
        """
        await run_in_threadpool(self._manager.close)
        cast(App, cast(Mount, self._app.routes[-1]).app).stop_event.set()
        await super().shutdown(sockets)


def _build_app(manager: RunManager) -> FastAPI:
    settings, views = manager.settings, Views(TEMPLATES)
    local = None if settings.public else LocalRunStore(settings.folder)
    published = None
    if settings.dataset:
        published = PublishedRunStore(settings.dataset, manager.clock, lambda: manager.publisher.count)

    def folder_of(key: str, session: str | None) -> Path | None:
        return manager.folder_of(key, session) or (local.folder_of(key) if local else None)

    app = FastAPI(openapi_url=None)
    add_downloads(app, folder_of)
    add_reports(app, [store.report_of for store in (local, published) if store])
    if settings.provider:
        add_sign_in(app, settings.provider, manager, views)
    app.add_middleware(RequestFilter, settings)
    gr.mount_gradio_app(
        app,
        build_page(manager, views, local, published),
        path="/",
        theme=theme(),
        head=views.render("head.html"),
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        mcp_server=False,
        enable_monitoring=False,
        show_error=False,
    )
    return app
