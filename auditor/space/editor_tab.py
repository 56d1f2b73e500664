"""Edits an audit's TOML, validates it and starts it. It can name any file or command, so it is never public."""

import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import gradio as gr

from auditor.config import parse_audit
from auditor.config.loading import read_tables, require_docs, require_task
from auditor.errors import UsageError
from auditor.reports.html import Views
from auditor.space.audit_form import RunSpec
from auditor.space.run_manager import RunManager
from auditor.space.run_view import RunView, Updates, caller_of
from auditor.text import count


class EditorTab:
    def __init__(self, manager: RunManager, views: Views) -> None:
        self._manager, self._views = manager, views
        files = [str(file) for file in (*_audits_nearby(), *manager.settings.curated)]
        with gr.Column(elem_classes="sheet"):
            file = gr.Dropdown(
                files,
                value=files[0],
                allow_custom_value=True,
                label="Start from",
                info="A local docs_url is found from this file's folder. The file itself is never changed.",
            )
            text = gr.Textbox(self.open_file(files[0]), label="Audit", lines=14, max_lines=40, elem_classes="toml")
            with gr.Row(elem_classes="actions"):
                start, validate = gr.Button("Start", variant="primary"), gr.Button("Validate")
        self._run_view = RunView(manager, views)
        file.change(self.open_file, file, text, show_progress="hidden")
        validate.click(self.validate, [file, text], self._run_view.notice, show_progress="hidden")
        self._run_view.start_on(start, self.start, [file, text])

    def open_file(self, file: str | None) -> str:
        try:
            return Path(file or "").expanduser().read_text(encoding="utf-8-sig")
        except (OSError, ValueError):
            return "# This file cannot be read as UTF-8 text.\n"

    def validate(self, file: str | None, text: str) -> str:
        try:
            audit = _parse(file, text).audit
        except UsageError as error:
            return self._run_view.refusal(error)
        checks = count(len(audit.target.validation_commands), "check")
        return self._views.render(
            "notice.html", tone="good", words=f"Valid: {checks}, the {audit.runtime.reader} reader."
        )

    def start(self, file: str | None, text: str, request: gr.Request) -> Updates:
        caller = caller_of(request)
        yield from self._run_view.watch(caller, lambda: self._manager.start(caller, _parse(file, text)))


def _parse(file: str | None, text: str) -> RunSpec:
    base = Path(file or "").expanduser().parent
    try:
        audit = parse_audit(tomllib.loads((text or "").removeprefix("\ufeff")))
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"not valid TOML: {error}") from None
    require_task(audit)
    require_docs(audit, base)
    return RunSpec(audit, base)


def _audits_nearby() -> Iterator[Path]:
    for file in [*sorted(Path().glob("*.toml")), *sorted(Path().glob("*/*.toml"))]:
        with suppress(UsageError):
            target = read_tables(file).get("target")
            if isinstance(target, dict) and "docs_url" in target:
                yield file
