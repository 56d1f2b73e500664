"""Prepares an audit's page and sandboxes as a run does, but with no score and no results folder."""

import secrets
import sys
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from auditor.audit import RunOptions
from auditor.audit.run import Run
from auditor.config import Audit
from auditor.credentials import Credentials
from auditor.diagnosis.failure_cases import Replay
from auditor.errors import UsageError
from auditor.journey.event import READER
from auditor.journey.log import Listener, scratch_journey
from auditor.page import Page
from auditor.replay import replay
from auditor.steps import Attempt, Step
from auditor.text import some_of
from auditor.workspace import Workspace, Workspaces

_SHELL_SECONDS = 8 * 3600


class Rehearsal(NamedTuple):
    pages: Sequence[Page]
    steps: Sequence[Step]
    workspaces: Workspaces


@contextmanager
def open_run(audit: Audit, base: Path, listener: Listener | None) -> Iterator[Run]:
    """Opens a run whose journey is thrown away."""
    credentials = Credentials.from_environment(audit.runtime)
    with scratch_journey(credentials.values, listener) as journey:
        options = RunOptions(base=base, credentials=credentials)
        with closing(Run(f"rehearsal-{secrets.token_hex(4)}", audit, options, journey)) as run:
            yield run


@contextmanager
def rehearse(audit: Audit, base: Path, listener: Listener | None) -> Iterator[Rehearsal]:
    with open_run(audit, base, listener) as run:
        yield Rehearsal(run.pages, run.plan.steps, run.open_workspaces())


@contextmanager
def open_shell(
    audit: Audit, base: Path, *, line: int | None, listener: Listener | None, page: str | None = None
) -> Iterator[tuple[Workspace, list[Attempt]]]:
    """Opens a sandbox for a person, with the steps replayed up to and including `line` of `page`, or of the first."""
    if audit.runtime.sandbox_backend == "hf":
        raise UsageError("the hf sandbox has no terminal; add --sandbox docker or --sandbox bubblewrap")
    # No model is asked, so none of its keys are needed.
    runtime = audit.runtime.model_copy(update={"reader": "literal", "max_run_seconds": _SHELL_SECONDS})
    with rehearse(audit.model_copy(update={"runtime": runtime}), base, listener) as (pages, steps, workspaces):
        at = _index_of(page, pages) if page else 0
        if line and not pages[at].cells and line > (last := len(pages[at].source.splitlines())):
            raise UsageError(f"--line: {pages[at].url} ends at line {last}")
        with workspaces.open(READER) as workspace:
            replay(_up_to(line or (sys.maxsize if page else 0), steps, pages[: at + 1]), workspace)
            yield workspace, Replay(workspace.journey.events, workspace.name).attempts


def _index_of(name: str, pages: Sequence[Page]) -> int:
    """Finds a page by the end of its name, or by a path that ends in its name."""
    wanted = f"/{Path(name).as_posix()}"
    found = [at for at, page in enumerate(pages) if f"/{page.url}".endswith(wanted) or wanted.endswith(f"/{page.url}")]
    if not found:
        raise UsageError(f"--page: {name} is none of the pages: {some_of([page.url for page in pages])}")
    return found[0]


def _line_in(page: Page, step: Step) -> int:
    """Returns the step's line in the page. For a step from an included file, that is the line of the include."""
    return page.file_line(step.line if step.page == page.url else step.block)


def _up_to(line: int, steps: Sequence[Step], pages: Sequence[Page]) -> Sequence[Step]:
    """Returns the steps up to this line of the last page, and any that the plan moved ahead of them."""
    page, earlier = pages[-1], {each.url for each in pages[:-1]}
    reached = [
        count
        for count, step in enumerate(steps, 1)
        if step.shown_on in earlier or (step.shown_on == page.url and _line_in(page, step) <= line)
    ]
    return steps[: max(reached, default=0)]
