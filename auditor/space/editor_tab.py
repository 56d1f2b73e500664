"""Edits an audit's TOML, validates it and starts it. It can name any file or command, so it is never public."""

import json
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import gradio as gr

from auditor.bundled import examples
from auditor.config.loading import parse_arms, read_tables
from auditor.config.suite import Arm
from auditor.config.syntax import parse_toml
from auditor.errors import UsageError
from auditor.reports.folder import write_atomically
from auditor.reports.html import Views
from auditor.space.audit_form import RunSpec
from auditor.space.run_manager import RunManager
from auditor.space.run_view import RunView, Updates, caller_of
from auditor.space.widgets import remember
from auditor.text import count

_NEW_FILE = "audit.toml"
# Unsaved changes are kept in the browser, for each file that was opened, so they outlast the tab and the app.
_KEEP_DRAFT = """(key, saved, file, text) => {
    if (!file && !text) return;  // Gradio empties the fields if it renders the tab while they are being filled.
    if (text === saved) localStorage.removeItem(key);
    else localStorage.setItem(key, JSON.stringify([key, saved, file, text]));
}"""
_PREFER_DRAFT = """(opened, key, saved, file, text) => {
    const openedKey = opened && JSON.parse(opened)[0];
    if (!opened || (openedKey === key && file && text !== saved)) return [key, saved, file, text];
    return JSON.parse(localStorage.getItem(openedKey) ?? opened);
}"""
_DROP_DRAFT = "(key) => { localStorage.removeItem(key); return ''; }"


class EditorTab:
    def __init__(self, manager: RunManager, views: Views, page: gr.Blocks, tab: gr.Tab) -> None:
        self._manager, self._views = manager, views
        sources = _sources()
        with gr.Column(elem_classes="sheet"):
            with gr.Row():
                source = gr.Dropdown(
                    sources,
                    value=sources[0][1],
                    allow_custom_value=True,
                    label="Open",
                    info="Unsaved changes to each file are kept in this browser.",
                    min_width=260,
                )
                file = gr.Textbox(label="Save as", info="Paths in the audit start from its folder.", min_width=260)
            text = gr.Textbox(label="Audit", lines=14, max_lines=40, elem_classes="toml")
            with gr.Row(elem_classes="actions"):
                start = gr.Button("Start", variant="primary")
                validate, save, discard = gr.Button("Validate"), gr.Button("Save"), gr.Button("Discard changes")
        opened, key, saved = (gr.Textbox(visible=False) for _ in range(3))
        self._run_view = RunView(manager, views)
        draft, notice = [key, saved, file, text], self._run_view.notice

        remember(page, "editor", [source])
        discarded = discard.click(None, key, key, js=_DROP_DRAFT)
        for on_event in (tab.select, discarded.then, source.change):
            read = on_event(self.open_file, source, [opened, notice], show_progress="hidden")
            read.then(None, [opened, *draft], draft, js=_PREFER_DRAFT)
        gr.on([saved.change, file.change, text.change], None, draft, js=_KEEP_DRAFT, trigger_mode="multiple")
        save.click(self.save, [saved, file, text], [saved, source, notice], show_progress="hidden")
        text.change(None, None, notice, js="() => ''")  # Clear the notice, which was about the old text.
        validate.click(self.validate, [file, text], notice, show_progress="hidden")
        self._run_view.start_on(start, self.start, [file, text])

    def open_file(self, source: str | None) -> tuple[str, object]:
        """Opens a file as an unchanged draft. An example is saved in the working folder, and its paths start there."""
        path = Path(source or "").expanduser()
        try:
            text = _read(path)
        except UsageError as error:
            return "", self._run_view.refusal(error)
        file = _NEW_FILE if path.parent == examples() else source
        return json.dumps([f"draft of {path} in {Path.cwd()}", text, file, text]), gr.skip()

    def save(self, saved: str, file: str, text: str) -> tuple[object, object, str]:
        """Saves the text, unless the file no longer holds `saved`, the text as it was last read or written."""
        try:
            _write(Path(file).expanduser(), text, replacing=saved)
        except UsageError as error:
            return gr.skip(), gr.skip(), self._run_view.refusal(error)
        return text, gr.update(choices=_sources(), value=file), self._good_news(f"Saved `{file}`.")

    def validate(self, file: str, text: str) -> str:
        try:
            first, *others = _arms(file, text)
        except UsageError as error:
            return self._run_view.refusal(error)
        readers = count(len(others) + 1, "arm") if others else f"the {first.audit.runtime.reader} reader"
        checks = len(first.audit.target.validation_commands)
        return self._good_news(f"Valid: {count(checks, 'check') if checks else 'judged by a replay'}, {readers}.")

    def start(self, file: str, text: str, request: gr.Request) -> Updates:
        caller = caller_of(request)
        yield from self._run_view.watch(caller, lambda: self._manager.start(caller, _single_run(file, text)))

    def _good_news(self, words: str) -> str:
        return self._views.render("notice.html", tone="good", words=words)


def _base(file: str) -> Path:
    return Path(file).expanduser().parent


def _arms(file: str, text: str) -> list[Arm]:
    return parse_arms(parse_toml(text), _base(file))


def _single_run(file: str, text: str) -> RunSpec:
    arms = _arms(file, text)
    if len(arms) > 1:
        raise UsageError(
            f"This is a suite of {len(arms)} arms, and the app starts one run at a time. "
            f"Save it, then use `readiness-audit run {shlex.quote(file)}`."
        )
    return RunSpec(arms[0].audit, _base(file))


def _read(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"`{file}`: {error.strerror}") from None
    except ValueError:
        raise UsageError(f"`{file}`: not UTF-8 text") from None


def _write(file: Path, text: str, *, replacing: str) -> None:
    if file.suffix.lower() != ".toml":
        raise UsageError("Save as: give a name that ends in `.toml`.")
    try:
        if file.exists() and _read(file) not in (replacing, text):
            raise UsageError(f"`{file}` holds text that was not opened here, so it is left alone. Give another name.")
        write_atomically(file.resolve(), text)
    except OSError as error:
        raise UsageError(f"`{file}`: {error.strerror}") from None


def _sources() -> list[tuple[str, str]]:
    """Returns the files that the editor offers to open, as labels and paths."""
    bundled = [(f"Example: {file.stem}", str(file)) for file in sorted(examples().glob("*.toml"))]
    return [(str(file), str(file)) for file in _audits_nearby()] + bundled


def _audits_nearby() -> Iterator[Path]:
    for file in [*sorted(Path().glob("*.toml")), *sorted(Path().glob("*/*.toml"))]:
        with suppress(UsageError):
            target = read_tables(file).get("target")
            if isinstance(target, dict) and "docs_url" in target:
                yield file
