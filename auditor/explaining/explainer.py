"""Holds the conversations of one `explain`, and keeps each claim whose citations lead somewhere."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from auditor.config import Runtime
from auditor.credentials import Credentials
from auditor.diagnosis.journey_facts import usage_of
from auditor.errors import ModelRefusedError
from auditor.explaining import explain_calls as calls
from auditor.explaining import explain_prompt as prompt
from auditor.explaining.edit_trials import try_edit
from auditor.explaining.library import Library
from auditor.explaining.model_choice import runtime_for
from auditor.explaining.stored_runs import EVENTS, GIVEN, SOLUTION, StoredRun
from auditor.explanation import Claim, ClaimKind, Explanation, Grade, ProposedEdit
from auditor.journey.agent_events import ModelCalled
from auditor.journey.event import every
from auditor.journey.log import Journey, Listener, scrub_fields
from auditor.models import Allowance
from auditor.models.access import require_a_model
from auditor.models.inference import InferenceModel
from auditor.models.reply import Message
from auditor.readers.agent.calls import MalformedCallError
from auditor.readers.agent.loop import converse
from auditor.readers.agent.toolbox import Actions, Toolbox
from auditor.readers.docs_tools import Outcome
from auditor.repair.patch import changed_lines
from auditor.stops import Stop, why_a_model_stopped
from auditor.text import count, one_line

MAX_RUNS = 20
MAX_EDITS = 8


class Explainer:
    def __init__(
        self,
        runs: Sequence[StoredRun],
        chosen: Mapping[str, object],
        journey: Journey,
        base: Path | None,
        listener: Listener | None,
    ) -> None:
        """`chosen` holds the keys of `[runtime]` that the user gave. `journey` takes the conversations."""
        self._runs = sorted(runs, key=lambda run: not run.card.exit_code())
        self._chosen, self._journey, self._base, self._listener = chosen, journey, base, listener
        self._allowance: Allowance | None = None
        self._claims: dict[object, Claim] = {}
        self._edits: list[ProposedEdit] = []
        self._wanted: dict[object, str] = {}
        """What the model has been asked, by the key under which a claim answers it."""
        self._models: dict[str, None] = {}
        self._dropped, self._was_reminded, self._stop = 0, False, Stop.FINISHED

    def explain(self, question: str | None) -> Explanation:
        """Raises a `RunError` if the model fails, or says nothing of use."""
        runs = self._runs if question else [run for run in self._runs if _needs_review(run, self._runs)]
        if question:
            self._ask(runs[:MAX_RUNS], question, question)
        elif runs:
            self._review(runs[:MAX_RUNS])
        for run in () if question else self._runs[:MAX_RUNS]:
            for asked in dict.fromkeys(each.question for each in run.card.failed_assertions if each.question):
                self._ask([run], asked, f"{run.name}: {asked}")
        if not (self._claims or self._edits) and (self._wanted or self._dropped or self._stop is not Stop.FINISHED):
            raise ModelRefusedError(f"it made no claim that cites the records. {why_a_model_stopped(self._stop)}")
        return scrub_fields(self._explanation(len(runs[MAX_RUNS:])), self._journey.redactor.scrub)

    def _ask(self, runs: Sequence[StoredRun], question: str, subject: str) -> None:
        runtime = self._runtime(runs)
        self._wanted["answer", subject] = subject
        actions: Actions = {calls.Answer: lambda call: self._claim("answer", call, subject)}
        self._converse(runs, runtime, prompt.question(runs, question, runtime.max_steps), actions)

    def _review(self, runs: Sequence[StoredRun]) -> None:
        runtime = self._runtime(runs)
        failures = [failure for run in runs for failure in prompt.unexplained_failures(run)]
        graded = {run.name: run for run in runs if prompt.has_a_solution_to_grade(run)}
        asked = {("cause", each.description): each.description for each in failures}
        self._wanted |= asked | {("grade", name): f"the grade of {name}" for name in graded}

        def cause(call: calls.ReportCause) -> Outcome:
            if not 1 <= call.failure <= len(failures):
                return Outcome(False, f"There is no failure {call.failure}.")
            run, subject = failures[call.failure - 1]
            return self._claim("cause", call, subject, must_cite=[f"{run.name}/"], cause=call.cause)

        def grade(call: calls.ReportGrade) -> Outcome:
            if call.run not in graded:
                return Outcome(False, f"The runs to grade are: {', '.join(graded)}.")
            marks = Grade(**call.model_dump(include=set(Grade.model_fields)))
            return self._claim("grade", call, call.run, must_cite=[f"{call.run}/"], grade=marks)

        actions: Actions = {calls.TryEdit: self._try, calls.Finish: self._finish}
        actions |= {calls.ReportCause: cause} if failures else {}
        actions |= {calls.ReportGrade: grade} if graded else {}
        if any(run.was_configured for run in runs):
            both = [f"/{GIVEN}", f"/{EVENTS}:"]
            actions[calls.ReportConfiguration] = lambda call: self._claim("configuration", call, must_cite=both)
        if len(self._runs) > 1:
            actions[calls.ReportChange] = lambda call: self._claim(
                "change", call, call.title, must_cite=[f"/{EVENTS}:"]
            )
        self._converse(runs, runtime, prompt.review(runs, failures, actions, runtime.max_steps), actions)

    def _runtime(self, runs: Sequence[StoredRun]) -> Runtime:
        with_a_model = next((run for run in runs if run.card.provenance.model), runs[0])
        return runtime_for(with_a_model.audit.runtime, self._chosen)

    def _converse(self, runs: Sequence[StoredRun], runtime: Runtime, history: list[Message], actions: Actions) -> None:
        credentials, self._library = Credentials.from_environment(runtime), Library(runs)
        require_a_model(runtime, credentials)
        self._journey.redactor.add(credentials.values)
        self._allowance = self._allowance or Allowance(runtime.max_cost_usd)
        self._models[runtime.model_id] = None
        model = InferenceModel(runtime, credentials, self._journey, self._allowance)
        reading: Actions = {calls.ReadRecord: self._library.read, calls.SearchRecords: self._library.search}
        stop = converse(model, Toolbox(self._journey, reading | actions), history, runtime.max_steps)
        self._stop = self._stop if stop is Stop.FINISHED else stop

    def _claim(
        self, kind: ClaimKind, call: calls.Cited, subject: str = "", must_cite: Sequence[str] = (":",), **more: Any
    ) -> Outcome:
        try:
            evidence = tuple(map(self._library.cite, dict.fromkeys(call.evidence)))
            for part in (part for part in must_cite if not any(part in each.place for each in evidence)):
                raise MalformedCallError(f"It needs a citation with `{part}` in it.")
        except MalformedCallError as error:
            self._dropped += 1
            return Outcome(False, f"Dropped. {error}")
        places = (each.place.partition("/") for each in evidence)
        runs = tuple(dict.fromkeys(run for run, _, file in places if file.startswith((EVENTS, SOLUTION))))
        claim = Claim(kind=kind, subject=subject, text=call.text, evidence=evidence, runs=runs, **more)
        self._claims[kind, subject or call.text] = claim
        return Outcome(True, f"Recorded, for {count(len(runs), 'run')}." if kind == "change" else "Recorded.")

    def _try(self, call: calls.TryEdit) -> Outcome:
        place = self._library.cite(call.line).place
        path, _, number = place.rpartition(":")
        run, file = self._library.find(path)
        if not number.isdecimal() or file == EVENTS:
            return Outcome(False, "Give one line of a page, a solution or a given file.")
        if len(self._edits) == MAX_EDITS:
            return Outcome(False, f"Not tried: {MAX_EDITS} edits are the most.")
        trial = try_edit(run, file, int(number), call.replacement, self._base, self._listener)
        changes = changed_lines(run.files[file][int(number)], "\n".join(call.replacement))
        self._edits.append(ProposedEdit(place=place, reason=call.reason, changes=changes, **trial._asdict()))
        return Outcome(trial.outcome == "verified", f"{trial.outcome.replace('_', ' ').capitalize()}. {trial.detail}")

    def _finish(self, _: calls.Finish) -> Outcome:
        if (left := self._unanswered()) and not self._was_reminded:
            self._was_reminded = True
            return Outcome(False, f"Not reported yet: {'; '.join(left)}. Report what you can, then call this again.")
        return Outcome(True, "Done.")

    def _unanswered(self) -> list[str]:
        return [one_line(words) for key, words in self._wanted.items() if key not in self._claims]

    def _explanation(self, runs_left_out: int) -> Explanation:
        rest = [f"{count(runs_left_out, 'more run')}, since only {MAX_RUNS} are taken"] if runs_left_out else []
        turns = sum(bool(call.step) for call in every(ModelCalled, self._journey.events))
        return Explanation(
            made_at=datetime.now(UTC).replace(microsecond=0),
            run_ids=tuple(run.card.run_id for run in self._runs),
            model=", ".join(self._models),
            claims=tuple(sorted(self._claims.values(), key=lambda claim: -len(claim.runs) * (claim.kind == "change"))),
            edits=tuple(self._edits),
            dropped=self._dropped,
            left_open=(*self._unanswered(), *rest),
            stopped_early=why_a_model_stopped(self._stop),
            usage=usage_of(self._journey.events).model_copy(update={"steps": turns}),
        )


def _needs_review(run: StoredRun, everything: Sequence[StoredRun]) -> bool:
    """A proven defect needs no opinion, except on where it ranks among a suite's."""
    went_wrong = bool(run.card.exit_code())
    has_a_job = any(prompt.unexplained_failures(run)) or prompt.has_a_solution_to_grade(run)
    return has_a_job or (went_wrong and (run.was_configured or len(everything) > 1))
