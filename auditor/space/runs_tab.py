"""A table of runs and a target's history, the same for local runs and published ones."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import gradio as gr

from auditor.reports.html import Views
from auditor.space import listing
from auditor.space.run_store import ListedRun, RunList
from auditor.space.widgets import panel


class RunsTab:
    def __init__(self, load: Callable[[], RunList], views: Views, *, order: str, when_empty: str) -> None:
        self._load, self._views, self._when_empty = load, views, when_empty
        with gr.Row():
            self._words = gr.Textbox(label="Filter", placeholder="Target, status, reader or model", max_length=200)
            self._order = gr.Dropdown(list(listing.ORDERS), value=order, label="Sort", filterable=False)
            self._target = gr.Dropdown([], label="History of", filterable=False, min_width=240)
        self._trend, self._table = panel(), panel()

    def connect(self, *refreshes: Any) -> None:
        gr.on(
            [*refreshes, self._words.change, self._order.change, self._target.input],
            self.list_runs,
            [self._words, self._order, self._target],
            [self._target, self._trend, self._table],
            show_progress="hidden",
            trigger_mode="always_last",
        )

    def list_runs(self, words: str | None, order: str, target: str | None) -> tuple[object, str, str]:
        runs, problem = self._load()
        found = listing.selection(runs, words or "", order)
        targets = _targets(found)
        target = target if target in targets else next(iter(targets), None)
        table = self._views.render(
            "table.html",
            runs=found,
            listing=listing,
            problem=problem,
            when_empty="No run matches." if runs else self._when_empty,
        )
        trend = self._views.render("trend.html", trend=listing.trend_of(runs, target or ""), listing=listing)
        return gr.update(choices=[(name, key) for key, name in targets.items()], value=target), trend, table


def _targets(runs: Sequence[ListedRun]) -> dict[str, str]:
    """Two tasks on one page are two targets, and may have one name."""
    names = {run.row.target_key: run.row.target for run in runs}
    uses = Counter(names.values())
    return {key: name if uses[name] == 1 else f"{name} ({key[:6]})" for key, name in names.items()}
