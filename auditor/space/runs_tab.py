"""A table of runs and a target's history, the same for local runs and published ones."""

from collections.abc import Callable
from typing import Any

import gradio as gr

from auditor.reports.html import Views
from auditor.reports.wording import VERDICTS
from auditor.space import listing
from auditor.space.run_store import RunList
from auditor.space.widgets import panel

_RUNNING_POLL_SECONDS = 5


class RunsTab:
    def __init__(self, load: Callable[[], RunList], views: Views, *, order: str, when_empty: str) -> None:
        self._load, self._views, self._when_empty = load, views, when_empty
        with gr.Row():
            self._words = gr.Textbox(label="Filter", placeholder="Words shown", max_lines=1, max_length=200)
            verdicts = [listing.ANY_VERDICT, *VERDICTS.values()]
            self._verdict = gr.Dropdown(verdicts, value=listing.ANY_VERDICT, label="Verdict", filterable=False)
            self._order = gr.Dropdown(list(listing.ORDERS), value=order, label="Sort", filterable=False)
            self._target = gr.Dropdown([], label="History of", filterable=False, min_width=240)
        self._history, self._table = panel(), panel(views.render("notice.html", tone="neutral", words="Reading…"))
        self._timer = gr.Timer(_RUNNING_POLL_SECONDS, active=False)

    def connect(self, *refreshes: Any) -> None:
        """Lists the runs at each of these events, when a filter changes, and every few seconds while one is running."""
        changes = [self._words.change, self._verdict.change, self._order.change, self._target.input]
        gr.on(
            [*refreshes, *changes, self._timer.tick],
            self.list_runs,
            [self._words, self._verdict, self._order, self._target],
            [self._target, self._history, self._table, self._timer],
            show_progress="hidden",
            trigger_mode="always_last",
        )

    def list_runs(self, words: str | None, verdict: str, order: str, target: str | None) -> tuple[object, ...]:
        runs, problem = self._load()
        found = listing.selection(runs, order, words or "", verdict)
        targets = list(dict.fromkeys(run.row.target for run in found))
        target = target if target in targets else next(iter(targets), None)
        when_empty = "No run matches." if runs else "" if problem else self._when_empty
        table = self._views.render("table.html", runs=found, listing=listing, problem=problem, when_empty=when_empty)
        history = listing.history_of(runs, found, target or "")
        plot = self._views.render("history.html", target=target, history=history, listing=listing)
        timer = gr.Timer(active=any(run.state == "running" for run in runs))
        return gr.update(choices=targets, value=target), plot, table, timer
