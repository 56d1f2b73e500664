"""Two local runs side by side."""

import gradio as gr

from auditor.errors import UsageError
from auditor.hub.row import Row
from auditor.reports.folder import read_scorecard
from auditor.reports.html import Views
from auditor.space.listing import selection
from auditor.space.run_store import LocalRunStore
from auditor.space.widgets import panel


class CompareTab:
    def __init__(self, store: LocalRunStore, views: Views, tab: gr.Tab) -> None:
        self._store, self._views = store, views
        with gr.Row():
            sides = [gr.Dropdown([], label=label, min_width=260) for label in ("Before", "After")]
        view = panel()
        offered = tab.select(self.offer_runs, None, sides, show_progress="hidden")
        offered.then(self.compare, sides, view, show_progress="hidden")
        gr.on([side.input for side in sides], self.compare, sides, view, show_progress="hidden")

    def offer_runs(self) -> list[object]:
        """At first the newest run, after the one before it on the same target if there is one."""
        runs = selection(self._store.load().runs, "", "Newest first")
        alike = [run for run in runs if run.row.target_key == runs[0].row.target_key]
        after, before, *_ = [run.key for run in (alike if len(alike) > 1 else runs)] + [None, None]
        choices = [(_label(run.row), run.key) for run in runs]
        return [gr.update(choices=choices, value=key) for key in (before, after)]

    def compare(self, before: str | None, after: str | None) -> str:
        folders = [folder for key in (before, after) if key and (folder := self._store.folder_of(key))]
        if len(folders) < 2:
            return self._views.render("notice.html", tone="neutral", words="A comparison takes two runs.")
        try:
            return self._views.render("side_by_side.html", cards=[read_scorecard(folder) for folder in folders])
        except UsageError as error:
            return self._views.render("notice.html", tone="bad", words=str(error))


def _label(row: Row) -> str:
    return f"{row.target} · {row.started_at:%Y-%m-%d %H:%M:%S} · {row.status if row.score is None else row.score}"
