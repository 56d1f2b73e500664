"""The Audit tab: the form, who is signed in, and the run that the form starts."""

from collections.abc import Callable

import gradio as gr

from auditor.config import Runtime
from auditor.errors import UsageError
from auditor.reports.html import Views
from auditor.space.audit_form import (
    GIT_HOSTS,
    LITERAL,
    MAX_FIELD_LENGTH,
    OFFERS,
    PERSONAS,
    FormValues,
    RunSpec,
    as_toml,
    estimate,
)
from auditor.space.live_run import LiveRun
from auditor.space.run_manager import Caller, RunManager
from auditor.space.run_view import RunView, Updates, caller_of
from auditor.space.widgets import panel, remember

_STATUS_EVERY_SECONDS = 5
_SAVE_TOML = """(text) => {
    if (!text) return;
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text]));
    link.download = "audit.toml";
    link.click();
}"""


class AuditTab:
    def __init__(self, manager: RunManager, views: Views, example: str) -> None:
        self._manager, self._views = manager, views
        form, settings = manager.form, manager.settings
        first = FormValues(form.journeys[0], form.models[0], next(iter(PERSONAS)))
        with gr.Column(elem_classes="sheet"):
            self._journey = gr.Radio(form.journeys, value=first.journey, label="Journey")
            with gr.Column(visible=False) as self._custom:
                custom_fields = _custom_fields(public=settings.public)
            with gr.Row():
                self._model = gr.Dropdown(
                    form.models, value=first.model, label="Model", filterable=False, min_width=260
                )
                self._persona = gr.Dropdown(list(PERSONAS), value=first.persona, label="Persona", filterable=False)
            self._terms = panel(self._terms_of(*first[:3]))
            self._account = panel(self._account_of(Caller("", None)))
            with gr.Row(elem_classes="actions"):
                self._run = gr.Button("Run audit", variant="primary", visible=not settings.public)
                self._run_funded = gr.Button("Run on the owner's account", visible=bool(settings.owner_token))
                self._download = gr.Button("Download as TOML", visible=False)
        self._toml = gr.Textbox(visible=False)
        self._fields = [self._journey, self._model, self._persona, *custom_fields]
        self._run_view = RunView(manager, views, example)

    def connect(self, app: gr.Blocks) -> None:
        remember(app, "form", self._fields)
        choices, described = self._fields[:3], [self._terms, self._custom, self._download]
        changes = [self._journey.change, self._model.change, self._persona.change]
        gr.on(changes, self.describe, choices, described, show_progress="hidden", trigger_mode="always_last")
        self._run_view.start_on(self._run, self.run, self._fields)
        self._run_view.start_on(self._run_funded, self.run_owner_funded, self._fields)
        written = self._download.click(
            self.toml, self._fields, [self._toml, self._run_view.notice], show_progress="hidden"
        )
        written.then(None, self._toml, js=_SAVE_TOML)
        shown = gr.State("")
        moments = [app.load, gr.Timer(_STATUS_EVERY_SECONDS).tick, self._run_view.notice.change]
        gr.on(moments, self.status, shown, [shown, self._account, self._run, self._run_funded], show_progress="hidden")
        app.load(self._run_view.restore, None, self._run_view.outputs, show_progress="hidden")

    def describe(self, journey: str, model: str, persona: str) -> tuple[object, ...]:
        """Shows the task and the cost of these choices, and the fields that they need."""
        if_custom = [gr.update(visible=journey == self._manager.form.custom) for _ in range(2)]
        return self._terms_of(journey, model, persona), *if_custom

    def status(self, shown: str, request: gr.Request) -> object:
        """Shows who is signed in. With no change it sends nothing, so that a link keeps the keyboard's focus."""
        caller, settings = caller_of(request), self._manager.settings
        if (account := self._account_of(caller)) == shown:
            return gr.skip()
        signed_in = self._manager.sessions.find(caller.session) is not None
        may_run, is_funded = signed_in or not settings.public, bool(settings.owner_token) and not signed_in
        return account, account, gr.update(visible=may_run), gr.update(visible=is_funded)

    def run(self, request: gr.Request, *fields: str) -> Updates:
        yield from self._watch(self._manager.start, request, fields)

    def run_owner_funded(self, request: gr.Request, *fields: str) -> Updates:
        yield from self._watch(self._manager.start_owner_funded, request, fields)

    def toml(self, *fields: str) -> tuple[str, str]:
        try:
            return as_toml(self._parse(fields).audit), ""
        except UsageError as error:
            return "", self._run_view.refusal(error)

    def _watch(
        self, start: Callable[[Caller, RunSpec], LiveRun], request: gr.Request, fields: tuple[str, ...]
    ) -> Updates:
        caller = caller_of(request)
        return self._run_view.watch(caller, lambda: start(caller, self._parse(fields)))

    def _parse(self, fields: tuple[str, ...]) -> RunSpec:
        return self._manager.form.parse(FormValues(*(field or "" for field in fields)))

    def _terms_of(self, journey: str, model: str, persona: str) -> str:
        form = self._manager.form
        curated = form.curated.get(journey)
        runtime = (curated.audit.runtime if curated else Runtime()).model_copy(update=form.runtime(model, persona))
        cost = "Nothing: no model is called." if model == LITERAL else estimate(runtime, OFFERS[model].prices)
        target = curated.audit.target if curated else None
        return self._views.render("terms.html", target=target, cost=cost, settings=self._manager.settings)

    def _account_of(self, caller: Caller) -> str:
        visitor, settings = self._manager.sessions.find(caller.session), self._manager.settings
        return self._views.render(
            "account.html",
            name=visitor.name if visitor else None,
            problem=self._manager.sign_in_problem(visitor) if visitor else "",
            settings=settings,
        )


def _custom_fields(*, public: bool) -> list[gr.Textbox]:
    def field(label: str, info: str, placeholder: str, lines: int = 1) -> gr.Textbox:
        return gr.Textbox(
            label=label, info=info, placeholder=placeholder, lines=lines, max_length=MAX_FIELD_LENGTH, min_width=260
        )

    with gr.Row():
        if public:
            docs = field(
                "Docs page", "Public, over HTTPS. It is all that a run needs.", "https://docs.example.com/quickstart"
            )
        else:
            docs = field("Docs page", "A URL, or a path from the app's working folder.", "docs/quickstart.md")
        repository = field(
            "Repository", f"Optional. On {', '.join(GIT_HOSTS[:2])} or the like.", "https://github.com/…"
        )
    about_task = "Optional. With none, the page is simply followed. A task of your own needs the checks below."
    task = field("Task", about_task, "Build an app that creates one widget.", lines=2)
    with gr.Row():
        criteria = field("Success criteria", "Optional. One to a line. The agent sees these.", "app.py runs", lines=3)
        commands = field(
            "Validation commands", "One for each criterion. It never sees these.", "python app.py", lines=3
        )
    return [docs, repository, task, criteria, commands]
