"""Drafts an audit from a page, and proves its checks: each must fail at first, and pass once the page is followed."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from pydantic import TypeAdapter

from auditor.config import Audit
from auditor.config.values import Origin, origin_of
from auditor.drafting.promises import Kind, Promise, promises_of
from auditor.drafting.rehearsal import rehearse
from auditor.drafting.watched_replay import WatchedStep, files_in, watch_replay
from auditor.experiments.checks import run_check
from auditor.journey.event import PRECHECK, READER
from auditor.journey.log import Listener
from auditor.page import Heading, Page
from auditor.plan.main_path import is_example, is_program
from auditor.steps import Failure
from auditor.text import one_line
from auditor.workspace import Workspace

Standing = Literal["proven", "awaits_fix", "passes_untouched", "fails_after", "runs_nothing"]

_QUOTAS: dict[Kind, int] = {"server": 2, "output": 3, "command": 2, "session": 2, "file": 2, "install": 1}
"""How many checks of each kind to keep, with the strongest kinds first."""
_MAX_TRIED_OF_A_KIND = 6
_RUNS_THE_READERS_WORK = ("server", "output", "command")
_RUNS_CODE = (*_RUNS_THE_READERS_WORK, "session")


class Tried(NamedTuple):
    promise: Promise
    standing: Standing
    output: str = ""


@dataclass(frozen=True)
class Draft:
    name: str
    task: str
    origins: list[str]
    kept: list[Tried]
    dropped: list[Tried]
    failures: list[Failure]
    """The failures of the page's own steps."""
    ran: int

    @property
    def is_weak(self) -> bool:
        """True if installing the product would be enough to pass the checks."""
        return all(tried.promise.kind in ("install", "session") for tried in self.kept)


def draft_audit(audit: Audit, listener: Listener | None = None) -> Draft:
    """Replays the page, and returns a draft with the checks that hold up. `audit` has a page and no task yet."""
    with (
        rehearse(audit, Path(), listener) as (pages, steps, workspaces),
        workspaces.open(READER) as followed,
    ):
        given = files_in(followed)
        replayed = watch_replay(steps, followed, deadline=audit.runtime.max_run_seconds)
        promises = promises_of(pages, replayed, [file for file in files_in(followed) if file not in given])
        with workspaces.open(PRECHECK) as untouched:
            tried = _prove(promises, replayed, untouched, followed)
    kept = sorted(filter(_is_kept, tried), key=lambda each: (each.promise.kind != "install", each.promise.line))
    has_examples = any(is_example(step) or is_program(step) for step in steps if not step.is_side_track)
    if has_examples and not any(each.promise.kind in _RUNS_CODE for each in kept):
        # An install and an empty file would pass such an audit.
        tried, kept = [each._replace(standing="runs_nothing") if each in kept else each for each in tried], []
    product = next((package for step in steps for package in step.packages), "")
    return Draft(
        name=_name(pages[0], product),
        task=_task([each.promise for each in kept]),
        origins=_origins(pages[0], product) if product else [],
        kept=kept,
        dropped=[each for each in tried if not _is_kept(each)],
        failures=[each.attempt.failure for each in replayed if each.attempt.failure],
        ran=sum(each.attempt.outcome != "skipped" for each in replayed),
    )


def _prove(
    promises: Sequence[Promise], replayed: Sequence[WatchedStep], untouched: Workspace, followed: Workspace
) -> list[Tried]:
    broken = {each.step.line for each in replayed if each.is_broken}
    tried: list[Tried] = []
    for kind, quota in _QUOTAS.items():
        of_kind = [promise for promise in promises if promise.kind == kind]
        # A page keeps changing its files, so its last commands are the likeliest to still work at the end.
        for promise in (of_kind[::-1] if kind in _RUNS_THE_READERS_WORK else of_kind)[:_MAX_TRIED_OF_A_KIND]:
            kept = [each.promise for each in tried if _is_kept(each)]
            if sum(each.kind == kind for each in kept) < quota and not _adds_nothing(promise, kept):
                tried.append(_try(promise, untouched, followed, is_broken=promise.line in broken))
    return tried


def _try(promise: Promise, untouched: Workspace, followed: Workspace, *, is_broken: bool) -> Tried:
    if run_check(promise.check, untouched).passed:
        return Tried(promise, "passes_untouched")
    # The replay has run the command once already, as any reader will have.
    passed, output = run_check(promise.check, followed)
    if passed:
        return Tried(promise, "proven")
    # A failed install may name the wrong package, so it is never kept as a check.
    return Tried(promise, "awaits_fix" if is_broken and promise.kind != "install" else "fails_after", output)


def _adds_nothing(promise: Promise, kept: Sequence[Promise]) -> bool:
    if promise.kind == "file":
        return any(Path(promise.subject).name in other.criterion for other in kept)
    return promise.kind == "session" and any(other.kind in _RUNS_THE_READERS_WORK for other in kept)


def _is_kept(tried: Tried) -> bool:
    return tried.standing in ("proven", "awaits_fix")


def _name(page: Page, product: str) -> str:
    """Names the audit after the page's title, or after the product if the page has no top heading."""
    has_title = any(isinstance(block, Heading) and block.level == 1 for block in page.blocks)
    return one_line(f"{product} quickstart" if product and not has_title else page.title or Path(page.url).name, 80)


def _task(promises: Sequence[Promise]) -> str:
    installs = "".join(f"install {promise.subject} and " for promise in promises if promise.kind == "install")
    return (
        f"Follow the page to {installs}get its examples working. "
        "Start in the current folder, and use the names that the success criteria give."
    )


def _origins(page: Page, product: str) -> list[str]:
    """Returns the linked sites whose host has the product's name, which usually hold the rest of its docs."""
    origins, addresses = set(), TypeAdapter[str](Origin)
    for link in page.links:
        with suppress(ValueError):
            origin = addresses.validate_python(link.url)
            labels = urlsplit(origin).netloc.split(".")[:-1]
            if any(label.startswith(product.rpartition("/")[2]) for label in labels):
                origins.add(origin)
    return sorted(origins - {origin_of(page.url)})
