"""Compares two local runs as the `compare` command does, and shows them side by side."""

import gradio as gr

from auditor.errors import UsageError
from auditor.reports.folder import read_scorecard
from auditor.reports.html import Views
from auditor.space.listing import cells_of, selection
from auditor.space.run_store import ListedRun, LocalRunStore
from auditor.space.widgets import panel
from auditor.suite import comparison_wording, read_results
from auditor.suite.comparison import compare_results

TOKEN_TOLERANCE = 20
"""In percent. It is the same as the command's default."""


class CompareTab:
    def __init__(self, store: LocalRunStore, views: Views, tab: gr.Tab) -> None:
        self._store, self._views = store, views
        with gr.Row():
            sides = [gr.Dropdown([], label=label, min_width=260) for label in ("Before (old)", "After (new)")]
        view = panel()
        offered = tab.select(self.offer_runs, sides, sides, show_progress="hidden")
        offered.then(self.compare, sides, view, show_progress="hidden")
        gr.on([side.input for side in sides], self.compare, sides, view, show_progress="hidden")

    def offer_runs(self, *chosen: str | None) -> list[object]:
        """Refreshes the choices, keeping the chosen pair.

        The default is the newest run and the one before, on one target.
        """
        runs = [run for run in selection(self._store.load().runs, "Newest first") if run.state == "ended"]
        alike = [run for run in runs if run.row.target_key == runs[0].row.target_key]
        after, before, *_ = [run.key for run in (alike if len(alike) > 1 else runs)] + [None, None]
        pair = chosen if set(chosen) <= {run.key for run in runs} else (before, after)
        return [gr.update(choices=[(_label(run), run.key) for run in runs], value=key) for key in pair]

    def compare(self, before: str | None, after: str | None) -> str:
        folders = [folder for key in (before, after) if key and (folder := self._store.folder_of(key))]
        if len(folders) < 2:
            return self._views.render("notice.html", tone="neutral", words="A comparison takes two runs.")
        try:
            comparison = compare_results(*map(read_results, folders), token_tolerance=TOKEN_TOLERANCE)
            cards = [read_scorecard(folder) for folder in folders]
        except UsageError as error:
            return self._views.render("notice.html", tone="bad", words=str(error))
        return self._views.render("comparison.html", comparison=comparison, said=comparison_wording, cards=cards)


def _label(run: ListedRun) -> str:
    cells = cells_of(run)
    return " · ".join(filter(None, [cells.result, cells.target, cells.arm, f"{run.row.started_at:%Y-%m-%d %H:%M:%S}"]))
