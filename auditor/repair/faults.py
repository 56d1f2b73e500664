"""A failure as something to edit: its lines in the page, and the ways to add to them."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from auditor.actions import Action
from auditor.config.plan_entry import PlanEntry
from auditor.diagnosis.failure_cases import FailureCase
from auditor.ecosystems import analyze
from auditor.ecosystems.protocol import Example, SandboxQuery
from auditor.journey.experiment_events import STEP_KINDS, Change, ChangeKind
from auditor.page import Code, Page, Prose
from auditor.redaction import HIDDEN
from auditor.repair.edits import Addition, Edit, whole_word
from auditor.steps import Attempt, Failure, Step
from auditor.text import LOCAL_URL


class Candidate(NamedTuple):
    summary: str
    edits: Sequence[Edit | Addition]
    by_likeness: bool = False
    """It puts one name for another that looks like it, and so may pass while meaning something else."""
    kind: ChangeKind = "correction"
    action: Action | None = None
    """The agent's action that it is taken from. For a step, as a page would give it."""
    entry: PlanEntry | None = None
    """The same change as an entry of the plan, should it be the reader's part."""
    is_readers_part: bool = False
    """Then it goes into the plan, and not into the page."""

    @property
    def change(self) -> Change:
        edits = [edit for edit in self.edits if isinstance(edit, Edit)]
        event = self.action.event if self.action else None
        if self.action and self.kind in STEP_KINDS:
            return Change(kind=self.kind, new=self.action.text, path=self.action.path, event=event)
        old, new = (
            "\n".join(filter(None, texts)) for texts in ([edit.old for edit in edits], [edit.new for edit in edits])
        )
        if self.kind in ("import", "code"):
            old, new = "", new.removesuffix(f"\n{old}") if new.endswith(f"\n{old}") else new.removeprefix(f"{old}\n")
        page, line = (edits[0].page, edits[0].line) if edits else ("", 0)
        return Change(kind=self.kind, old=old, new=new, page=page, line=line, event=event)


class CodeLine(NamedTuple):
    page: str
    number: int
    text: str

    def changed_to(self, text: str) -> Edit:
        return Edit(self.page, self.number, self.text.strip(), text.strip())

    def under(self, lines: Sequence[str]) -> Edit:
        """Adds lines above this one."""
        return self.changed_to("\n".join([*lines, self.text.strip()]))


def numbered_lines(step: Step) -> list[CodeLine]:
    return [CodeLine(step.page, number, text) for number, text in zip(step.lines, step.text.split("\n"), strict=False)]


def swapped(lines: Sequence[CodeLine], old: str, new: str, *, before: str = "", after: str = "") -> list[Edit]:
    """Puts one word for another, where the patterns `before` and `after` hold around it."""
    pattern = whole_word(old, before, after)
    changes = ((line, pattern.sub(lambda _: new, line.text)) for line in lines)
    return [line.changed_to(text) for line, text in changes if text != line.text]


@dataclass(frozen=True)
class Fault:
    case: FailureCase
    attempts: Sequence[Attempt]
    """The whole replay, with any sample keys that the journey's copy lacks."""
    pages: Sequence[Page]
    ask: SandboxQuery
    """The first question may cost a sandbox."""

    @property
    def step(self) -> Step:
        return self.attempts[len(self.case.earlier)].step

    @property
    def failure(self) -> Failure:
        return self.case.failure

    @property
    def steps(self) -> list[Step]:
        """Those that ran, ending with the one that failed."""
        earlier = zip(self.attempts, self.case.earlier, strict=False)
        return [*(attempt.step for attempt, settled in earlier if settled.outcome != "skipped"), self.step]

    @property
    def holder(self) -> Step:
        """The step that holds the failing statement: often a file that the failing command ran."""
        holders = (step for step in reversed(self.steps) if step.page == self.failure.page and not step.implied)
        return next((step for step in holders if self.failure.line in step.lines), self.step)

    @property
    def block(self) -> list[CodeLine]:
        """The block of the failing statement, as far as it ran."""
        steps = (step for step in self.steps if (step.block_id, step.kind) == (self.holder.block_id, self.holder.kind))
        return [line for step in steps for line in numbered_lines(step)]

    @property
    def statement(self) -> list[CodeLine]:
        first, last = self.failure.line, self.failure.end_line
        lines = [line for line in numbered_lines(self.holder) if first <= line.number <= last]
        # Added lines share their neighbour's number, and so do all the lines of minified HTML.
        quoted = [line for line in lines if line.text.strip() and line.text.strip() in self.failure.quote]
        return quoted if quoted and HIDDEN not in self.failure.quote else lines

    @property
    def example(self) -> Example:
        holder = self.holder
        return Example(
            statement=self.failure.quote,
            line=holder.lines.index(self.failure.line) + 1 if self.failure.line in holder.lines else 1,
            source=holder.text,
            earlier=[step.text for step in self.steps if step.kind != "command" and step is not holder],
            files={step.path: step.text for step in self.steps if step.kind == "file" and not step.scratch},
            packages=[package for step in self.steps for package in step.packages],
        )

    def uses_of(self, name: str) -> list[CodeLine]:
        """Returns the code that can see a name which the failing statement binds."""
        later = (attempt.step for attempt in self.attempts[len(self.case.earlier) + 1 :] if self.holder.kind == "code")
        users = (step for step in later if step.kind == "code" and name in analyze(step.language, step.text).free)
        return [line for step in [self.holder, *users] for line in numbered_lines(step)]

    @property
    def first_to_need_it(self) -> Step:
        """The step that failed, or for a request, the one that started the server."""
        servers = [attempt.step for attempt in self.attempts[: len(self.case.earlier)] if attempt.urls]
        return servers[-1] if servers and LOCAL_URL.search(self.step.text) else self.step

    def step_before(self, text: str, *, path: str = "") -> Iterator[Edit | Addition]:
        """Adds a command, or with `path` a file, before the step that failed."""
        step = self.first_to_need_it
        if step.cell:
            if not path and "\n" not in text and "\n" not in step.magic:
                yield Addition(step.page, step.line, ("%" if text.startswith("pip ") else "!") + text)
            return
        if step.kind == "command" and not (step.implied or step.from_plan or path) and "\n" not in text:
            yield numbered_lines(step)[0].under([text])
            return
        for page in self.pages:
            for above, block in zip([None, *page.blocks], page.blocks, strict=False):
                holds_it = isinstance(block, Code) and block.source == step.page and step.line in block.lines
                if holds_it and page.format != "html":
                    # A paragraph may name the file that its block is saved as, so they stay together.
                    line = above.line if isinstance(above, Prose) else block.line
                    yield Addition(page.url, line, _new_block(page, text.rstrip(), path))
                    return


def _new_block(page: Page, text: str, path: str) -> str:
    language = (path.rpartition(".")[2] if "." in path[1:] else "text") if path else "bash"
    ticks = "``" if page.format == "rst" else "`"
    lead_in = f"Save this as {ticks}{path}{ticks}:" if path else "First run:"
    if page.format == "rst":
        return "\n".join([lead_in, "", f".. code-block:: {language}", "", textwrap.indent(text, "   "), ""])
    return "\n".join([lead_in, "", f"```{language}", text, "```", ""])
