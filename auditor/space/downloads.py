"""Serves runs' reports, files and zips. Gradio's own file routes would give them to anyone with the address."""

import io
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, PlainTextResponse

from auditor.diagnosis.journey_facts import start_of
from auditor.errors import AuditError
from auditor.hub.run_files import artifact_paths
from auditor.journey.log import read_journey
from auditor.reports.folder import ARTIFACTS, HTML_REPORT, JOURNEY, slug
from auditor.space.visitors import COOKIE

ZIP = "run.zip"
# A folder may come from anywhere, so its report gets no script and none of the app's origin.
_HEADERS = {
    "Content-Security-Policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def links(key: str, folder: Path) -> dict[str, str]:
    names = [name for name in _files(folder) if name in ARTIFACTS]
    return {name: file_link(key, name) for name in [*names, ZIP]}


def file_link(key: str, name: str) -> str:
    return f"/runs/{key}/{name}"


def report_link(key: str) -> str:
    return f"/reports/{key}"


def add_reports(app: FastAPI, sources: Sequence[Callable[[str], str | None]]) -> None:
    """Adds the route for reports. Each source takes a run's key, and returns its report if it has that run."""

    @app.get(report_link("{key}"))
    def report(key: str) -> Response:
        try:
            html = next(filter(None, (source(key) for source in sources)), None)
        except AuditError:
            return PlainTextResponse("This run cannot be read just now. Try again in a minute.", 502)
        return HTMLResponse(html, headers=_HEADERS) if html else PlainTextResponse("There is no such run.", 404)


def add_downloads(app: FastAPI, folder_of: Callable[[str, str | None], Path | None]) -> None:
    """Adds the routes for downloads. `folder_of` takes a run's key and the session that asks."""

    @app.get(file_link("{key}", "{name}"))
    def download(key: str, name: str, request: Request) -> Response:
        folder = folder_of(key, request.cookies.get(COOKIE))
        files = _files(folder) if folder else {}
        if JOURNEY in files and name == ZIP:
            start = start_of(read_journey(files[JOURNEY], limit=1))
            zip_name = quote(f"{slug(start.audit.target.name)}-{slug(start.run_id)}.zip")
            named = {"Content-Disposition": f"attachment; filename*=utf-8''{zip_name}"}
            return Response(_zipped(files), headers=_HEADERS | named, media_type="application/zip")
        if name not in files:
            return PlainTextResponse("There is no such file, or it is not yours.", 404)
        return FileResponse(files[name], headers=_HEADERS, filename=None if name == HTML_REPORT else name)


def _files(folder: Path) -> dict[str, Path]:
    """Returns the files that may be downloaded: only the run's own, and none through a symbolic link."""
    home = folder.resolve()
    files = artifact_paths(home)
    return {file.relative_to(home).as_posix(): file for file in files if file.is_file() and file.resolve() == file}


def _zipped(files: dict[str, Path]) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for name, file in files.items():
            archive.write(file, name)
    return content.getvalue()
