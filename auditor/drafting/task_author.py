"""Has an agent write audits from a product's source. Those that survive their trials are saved."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import PurePosixPath

from auditor.audit.run import Run
from auditor.config import Audit
from auditor.config.additions import Files, packed
from auditor.config.loading import parse_audit
from auditor.config.reference import LEVELS, Reference
from auditor.docs.rendering import has_generated_text
from auditor.drafting.task_prompt import SOURCE, SYSTEM, SubmitTask
from auditor.drafting.task_trials import faults_of
from auditor.ecosystems import analyze, language_of_file
from auditor.errors import SetupError, UsageError
from auditor.experiments.inspection import search_for_names
from auditor.journey.event import READER
from auditor.journey.log import scrub_fields
from auditor.models.inference import InferenceModel
from auditor.page import Page
from auditor.readers.agent.calls import FinalAnswer, MalformedCallError
from auditor.readers.agent.loop import converse, opening
from auditor.readers.agent.prompt import sections, setting_of
from auditor.readers.agent.sandbox_tools import SandboxTools
from auditor.readers.agent.toolbox import Toolbox, docs_actions, sandbox_actions
from auditor.readers.docs_tools import DocsTools, Outcome
from auditor.reports.folder import slug
from auditor.sandbox.contract import REPOSITORY
from auditor.stops import Stop
from auditor.text import find_word, one_line, some_of
from auditor.workspace import Workspace

_MAX_LISTED = 200
_MAX_FILE_BYTES = 100_000
_LAST_NAME = re.compile(r"([\w$-]+)(?:\(.*|=.*|!)?$")
"""Docs need not write `acme.make()` in full to mention it."""


@dataclass
class Proposals:
    """Each by the name of its file."""

    kept: dict[str, Audit] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)
    """The last reason, for tasks that were not mended."""
    refusals: int = 0


class TaskAuthor:
    def __init__(self, run: Run, source: Files, per_level: int, save: Callable[[str, Audit], None]) -> None:
        self.proposals = Proposals()
        self._run, self._source, self._per_level, self._save = run, source, per_level, save
        self._source_text = "\n".join(file.data.decode(errors="replace") for file in source.values())

    def pages_with_generated_text(self) -> list[str]:
        return [page.url for page in self._pages if has_generated_text(page)]

    @cached_property
    def _pages(self) -> list[Page]:
        return [*self._run.pages, *self._run.docs.all_pages()[0][1:]]

    def write(self) -> Stop:
        run, runtime = self._run, self._run.audit.runtime
        model = InferenceModel(runtime, run.options.credentials, run.journey)
        docs = DocsTools(run.docs, run.journey, run.pages[0])
        self._workspaces = run.open_workspaces()
        with self._workspaces.open(READER) as workspace:
            if workspace.look(f"mkdir {SOURCE} && tar -xm -C {SOURCE}", stdin=packed(self._source)) is None:
                raise SetupError("the source could not be copied into the sandbox")
            actions = docs_actions(docs) | sandbox_actions(SandboxTools(workspace, runtime.max_run_seconds))
            actions |= {
                SubmitTask: lambda call: self._submit(call, workspace),
                FinalAnswer: lambda _: Outcome(True, ""),
            }
            briefing = {
                "Wanted": f"{self._per_level} at each level.",
                **setting_of(run.audit, workspace.facts, workspace.cwd, workspace.services),
                f"Files in {SOURCE}": some_of(sorted(self._source, key=lambda path: path.count("/")), _MAX_LISTED),
                "Pages of the docs": some_of([page.url for page in self._pages], _MAX_LISTED),
                "First page": docs.entry(),
            }
            history = opening(SYSTEM, run.journey.redactor.hide(sections(briefing)))
            return converse(model, Toolbox(run.journey, actions), history, runtime.max_steps)

    def _submit(self, call: SubmitTask, workspace: Workspace) -> Outcome:
        proposals, hide = self.proposals, self._run.journey.redactor.scrub
        name = f"{call.level}-{slug(hide(call.name))}"
        if name in proposals.kept or not self._still_wanted()[call.level]:
            return Outcome(False, f"Not tried: that name is taken, or that level is full. {self._progress()}")
        audit = scrub_fields(self._as_audit(call, workspace), hide)
        assert audit.reference
        faults = chain(self._faults_as_written(audit), faults_of(audit.target, audit.reference, self._workspaces))
        if fault := next(faults, ""):
            proposals.refused[name] = hide(fault)
            proposals.refusals += 1
            return Outcome(False, f"Refused. {fault}")
        self._save(name, audit)
        proposals.kept[name] = audit
        proposals.refused.pop(name, None)
        return Outcome(True, f"Kept: it passed every trial. {self._progress()}")

    def _as_audit(self, call: SubmitTask, workspace: Workspace) -> Audit:
        if not len(call.criteria) == len(call.checks) == len(call.outputs) > 0:
            raise MalformedCallError("Not tried: give one criterion and one output for each check.")
        paths = [PurePosixPath(path.removeprefix(f"{REPOSITORY}/")) for path in call.files]
        if any(path.is_absolute() or ".." in path.parts for path in paths):
            raise MalformedCallError(f"Not tried: the files must be in {REPOSITORY}.")
        target = {
            "name": one_line(call.name),
            "task": call.task,
            "success_criteria": call.criteria,
            "validation_commands": [
                {"run": run, "equals": out} for run, out in zip(call.checks, call.outputs, strict=True)
            ],
            "level": call.level,
            "tags": call.tags,
        }
        reference = Reference(
            needs=tuple(dict.fromkeys(found[1] for name in call.needs if (found := _LAST_NAME.search(name.strip())))),
            commands=call.install,
            files={str(path): workspace.read(f"{REPOSITORY}/{path}", limit=_MAX_FILE_BYTES) for path in paths},
        )
        tables = self._run.audit.model_dump(exclude_defaults=True)
        try:
            return parse_audit(tables | {"target": tables["target"] | target, "reference": reference})
        except UsageError as error:
            raise MalformedCallError(f"Not tried: {error}") from None

    def _faults_as_written(self, audit: Audit) -> Iterator[str]:
        """Yields what makes a task unfair to its reader, or its level or its gaps untrue."""
        target, reference = audit.target, audit.reference or Reference()
        told = one_line(" ".join([target.task, *target.success_criteria]))
        checks = target.short_checks
        for path in reference.files:
            if path not in told and any(path in (check.run or "") for check in checks):
                yield f"A check uses {path}, which the task does not name."
        if all(one_line(check.run or "") in told and one_line(check.equals or "") in told for check in checks):
            yield "The reader is told every check, with its output. Add one with another input."
        if not reference.needs:
            yield "It needs nothing of the product."
        solution = "\n".join([*map(_without_comments, reference.files.items()), *reference.commands])
        for where, text in (("the reference's code", solution), ("the source", self._source_text)):
            if absent := [f"`{name}`" for name in reference.needs if not find_word(name, text)]:
                yield f"`needs` has {', '.join(absent)}, which {where} does not."
        if target.level == "shown":
            mentions = search_for_names(reference.needs, self._run.docs).mentions
            for name in (name for name, place in mentions.items() if not place):
                yield f"Its level is `shown`, but no page mentions `{name}`."

    def _still_wanted(self) -> dict[str, int]:
        levels = [audit.target.level for audit in self.proposals.kept.values()]
        return {level: self._per_level - levels.count(level) for level in LEVELS}

    def _progress(self) -> str:
        wanted = [f"{number} {level}" for level, number in self._still_wanted().items() if number]
        return f"Still wanted: {', '.join(wanted)}." if wanted else "That is all. Call final_answer."


def _without_comments(file: tuple[str, str]) -> str:
    path, text = file
    for _, comment in analyze(language_of_file(path), text).comments:
        text = "".join(text.rsplit(comment, 1)) if comment else text
    return text
