"""Shows one run: its progress and Stop, then its report, downloads and publication."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import gradio as gr
from gradio.components import Component

from auditor.errors import UsageError
from auditor.journey.log import read_journey
from auditor.reports.folder import JOURNEY
from auditor.reports.html import Views, run_context
from auditor.space.downloads import links
from auditor.space.live_run import LiveRun
from auditor.space.rate_limit import MustWaitError
from auditor.space.run_manager import Caller, RunManager
from auditor.space.visitors import COOKIE
from auditor.space.widgets import panel

Update = dict[Any, object]
Updates = Iterator[Update]
_REFRESH_SECONDS = 0.3
_WAIT_POLL_SECONDS = 3
_UPLOAD_POLL_SECONDS = 1


def caller_of(request: gr.Request) -> Caller:
    return Caller(tab=request.session_hash or "", session=dict(request.cookies).get(COOKIE))


class RunView:
    """The run on screen. The browser sends that run's key with each button, so no button acts on another run."""

    def __init__(self, manager: RunManager, views: Views, placeholder: str = "") -> None:
        self._manager, self._views = manager, views
        self._key = gr.Textbox(visible=False)
        self.notice, self._wait, self._publication = panel(), panel(), panel()
        with gr.Row(elem_classes="actions"):
            self._stop = gr.Button("Stop", variant="stop", visible=False)
            self._confirmed = gr.Checkbox(
                label="The guide and these results are public", visible=False, container=False
            )
            self._publish = gr.Button("Publish", visible=False)
        self._report = panel(placeholder)
        self._wait_timer = gr.Timer(_WAIT_POLL_SECONDS, active=False)
        self._upload_timer = gr.Timer(_UPLOAD_POLL_SECONDS, active=False)
        waiting = [self._wait, self._wait_timer]
        publishing = [self._publication, self._confirmed, self._publish, self._upload_timer]
        self.outputs = [self._key, self.notice, self._stop, self._report, *waiting, *publishing]
        self._stop.click(self.stop, self._key, show_progress="hidden")
        self._publish.click(
            self.publish, [self._key, self._confirmed], [self.notice, *publishing], show_progress="hidden"
        )
        self._wait_timer.tick(self.poll_wait, None, waiting, show_progress="hidden")
        self._upload_timer.tick(self.poll_upload, self._key, publishing, show_progress="hidden")

    def start_on(self, button: gr.Button, handler: Callable[..., Updates], inputs: Sequence[Component]) -> None:
        """Connects a button to a handler, which must yield from `watch`."""
        button.click(handler, inputs, self.outputs, show_progress="hidden")

    def watch(self, caller: Caller, start: Callable[[], LiveRun]) -> Updates:
        """Starts a run and follows it to its result. A refusal leaves the run on screen as it is."""
        try:
            run = start()
        except MustWaitError as error:
            yield {self.notice: "", **self._show_wait(str(error))}
            return
        except UsageError as error:
            yield {self.notice: self.refusal(error)}
            return
        try:
            begun = {self.notice: "", self._stop: gr.update(visible=True)}
            yield begun | self._show_publication(run) | self._show_progress(run)
            while not run.done.wait(_REFRESH_SECONDS):
                yield self._show_progress(run)
            yield self._show_result(run) | self._show_wait(self._manager.wait_for(caller))
        finally:
            # Gradio drops this generator when nobody is listening any more.
            run.cancel.set()

    def stop(self, key: str, request: gr.Request) -> None:
        self._manager.stop(caller_of(request), key)

    def publish(self, key: str, confirmed_public: bool, request: gr.Request) -> Update:
        try:
            run = self._manager.publish(caller_of(request), key, confirmed_public=confirmed_public is True)
        except UsageError as error:
            return {self.notice: self.refusal(error)}
        return {self.notice: "", **self._show_publication(run)}

    def poll_wait(self, request: gr.Request) -> Update:
        return self._show_wait(self._manager.wait_for(caller_of(request)))

    def poll_upload(self, key: str, request: gr.Request) -> Update:
        run = self._manager.find(caller_of(request), key)
        return self._show_publication(run) if run else {self._upload_timer: gr.Timer(active=False)}

    def restore(self, request: gr.Request) -> Update:
        """Gives a signed-in visitor who reloads the page their last run back."""
        run = self._manager.latest(caller_of(request))
        return self.poll_wait(request) | (self._show_result(run) if run else {})

    def refusal(self, error: UsageError | str) -> str:
        return self._views.render("notice.html", tone="bad", words=str(error))

    def _show_wait(self, wait: str) -> Update:
        notice = self._views.render("wait.html", wait=wait)
        return {self._wait: notice, self._wait_timer: gr.Timer(active=bool(wait))}

    def _show_progress(self, run: LiveRun) -> Update:
        # Clearing the notices each time undoes a poll that was answered just after the run began.
        progress = self._views.render("progress.html", run=run)
        return {self._key: run.key, self._report: progress, self._publication: "", **self._show_wait("")}

    def _show_result(self, run: LiveRun) -> Update:
        # A confirmation never carries over from another run.
        shown = {self._key: run.key, self._stop: gr.update(visible=False), **self._show_publication(run, value=False)}
        if not run.card:
            return shown | {self.notice: self.refusal(run.problem), self._report: ""}
        context = run_context(run.card, read_journey(run.folder / JOURNEY))
        report = self._views.render("result.html", downloads=links(run.key, run.folder), **context)
        return shown | {self.notice: "", self._report: report}

    def _show_publication(self, run: LiveRun, **checkbox: Any) -> Update:
        status = self._manager.publisher.status(run)
        return {
            self._publication: self._views.render("publication.html", status=status),
            self._confirmed: gr.update(visible=status.can_start and not run.spec.curated, **checkbox),
            self._publish: gr.update(visible=status.can_start),
            self._upload_timer: gr.Timer(active=status.state in ("uploading", "late")),
        }
