"""Where a run is watched: its progress and Stop, then its report, downloads and publication."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gradio as gr
from gradio.components import Component

from auditor.errors import AuditError, UsageError
from auditor.journey.log import read_journey
from auditor.reports.folder import JOURNEY
from auditor.reports.html import Views, run_context
from auditor.space.downloads import links
from auditor.space.live_run import LiveRun
from auditor.space.run_manager import Caller, RunManager
from auditor.space.visitors import COOKIE

Update = dict[Any, object]
Updates = Iterator[Update]
_REFRESH_SECONDS = 0.3


def caller_of(request: gr.Request) -> Caller:
    return Caller(tab=request.session_hash or "", session=dict(request.cookies).get(COOKIE))


def panel(html: str = "") -> gr.HTML:
    """Shows one of our views. Gradio passes HTML on as it is, so nothing else may be put in one."""
    return gr.HTML(html, elem_classes="ra", apply_default_css=False, js_on_load=None, padding=False)


class RunView:
    def __init__(self, manager: RunManager, views: Views, at_first: str = "") -> None:
        self._manager, self._views = manager, views
        self.notice = panel()
        with gr.Row(elem_classes="actions"):
            self._stop = gr.Button("Stop", variant="stop", visible=False)
            self._confirmed = gr.Checkbox(
                label="The guide and these results are public", visible=False, container=False
            )
            self._publish = gr.Button("Publish", visible=False)
        self._view = panel(at_first)
        self.outputs = [self.notice, self._stop, self._confirmed, self._publish, self._view]
        self._stop.click(self.stop, show_progress="hidden")
        self._publish.click(self.publish, self._confirmed, self.outputs, show_progress="hidden")

    def start_on(self, button: gr.Button, handler: Callable[..., Updates], inputs: Sequence[Component]) -> None:
        button.click(handler, inputs, self.outputs, show_progress="hidden")

    def watch(self, start: Callable[[], LiveRun]) -> Updates:
        try:
            run = start()
        except UsageError as error:
            yield {self.notice: self.refusal(error)}
            return
        try:
            yield {self.notice: "", self._view: self._progress(run), **self._showing(self._stop)}
            while not run.done.wait(_REFRESH_SECONDS):
                yield {self._view: self._progress(run)}
            yield self._outcome(run)
        finally:
            # Gradio drops this generator when nobody is listening any more.
            run.cancel.set()

    def stop(self, request: gr.Request) -> None:
        self._manager.stop(caller_of(request))

    def publish(self, confirmed_public: bool, request: gr.Request) -> Update:
        try:
            return self._outcome(self._manager.publish(caller_of(request), confirmed_public=confirmed_public is True))
        except UsageError as error:
            return {self.notice: self.refusal(error)}

    def restore(self, request: gr.Request) -> object:
        """A signed-in visitor who reloads the page gets their last run back."""
        run = self._manager.latest(caller_of(request))
        return self._outcome(run) if run else gr.skip()

    def refusal(self, error: AuditError) -> str:
        return self._views.render("notice.html", tone="bad", words=str(error))

    def _progress(self, run: LiveRun) -> str:
        return self._views.render("progress.html", run=run)

    def _outcome(self, run: LiveRun) -> Update:
        if not run.card:
            return {self.notice: self.refusal(AuditError(run.problem)), self._view: "", **self._showing()}
        offered: list[Component] = []
        if self._manager.settings.publishes and not run.published_at:
            offered = [self._publish] if run.spec.curated else [self._confirmed, self._publish]
        return {
            self.notice: self._views.render("outcome.html", run=run, downloads=links(run.key, run.folder)),
            self._view: self._views.render("run.html", **run_context(run.card, read_journey(run.folder / JOURNEY))),
            **self._showing(*offered),
        }

    def _showing(self, *controls: Component) -> Update:
        """A confirmation never carries over to another run."""
        shown: Update = {button: gr.update(visible=button in controls) for button in (self._stop, self._publish)}
        return shown | {self._confirmed: gr.update(visible=self._confirmed in controls, value=False)}
