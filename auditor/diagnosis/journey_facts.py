"""What a journey says outright: its checks, what it used, and what it ran on."""

import hashlib
from collections.abc import Sequence
from typing import TypeVar

from auditor.actions import actions_of
from auditor.config.plan_entry import PlanEntry
from auditor.errors import UsageError
from auditor.journey.agent_events import Evidence, EvidenceMissing, ModelCalled
from auditor.journey.event import PRECHECK, READER, Event, every, first, within
from auditor.journey.experiment_events import PatchVerified
from auditor.journey.inspection_events import NamesSearched
from auditor.journey.replay_events import PlanMade, RouteChosen
from auditor.journey.run_events import (
    CheckoutOffered,
    CheckRan,
    CommandRan,
    CommandStarted,
    HostContacted,
    PackagesListed,
    PageRead,
    ReaderStarted,
    RepositoryCloned,
    RunStarted,
    SandboxClosed,
    SandboxOpened,
    ServiceStarted,
)
from auditor.page import Page
from auditor.plan import draft_plan
from auditor.plan.from_journey import entries_from_journey
from auditor.scorecard import Check, DocsGaps, Provenance, Usage
from auditor.steps import Plan
from auditor.text import find_word

Number = TypeVar("Number", int, float)


def start_of(events: Sequence[Event]) -> RunStarted:
    return every(RunStarted, events[:1])[0]


def pages_read(events: Sequence[Event]) -> list[Page]:
    """The entry page first."""
    return [read.page for read in every(PageRead, events)]


def plans_of(events: Sequence[Event]) -> list[Plan]:
    """Returns the run's own plan, then those of other pages. Format 1 has none, so they are drafted now."""
    made = [event.plan for event in every(PlanMade, events)]
    return made or [draft_plan([page], start_of(events).audit.target.blocks) for page in pages_read(events)]


def entries_of(events: Sequence[Event], pages: Sequence[Page]) -> list[PlanEntry]:
    """Returns the entries with which a run followed these pages: the agent's, and then the audit's own."""
    read = pages_read(events)
    if not any(page.url == own.url or page.source == own.source for page in pages for own in read):
        raise UsageError(f"that run did not read {pages[0].url}")
    routes = every(RouteChosen, events)
    if routes or first(PlanMade, events):
        learnt = list(routes[-1].entries) if routes else []
    else:  # Format 1 stored none.
        steps = [step for plan in plans_of(events) for step in plan.steps]
        learnt = entries_from_journey(read, steps, (), actions_of(events))
    others = {page.url for page in read} - {page.url for page in pages} if len(read) > 1 else set()
    return [entry for entry in [*learnt, *start_of(events).audit.target.blocks] if entry.page not in others]


def patch_of(events: Sequence[Event]) -> str:
    """The text of `fix.patch`, or nothing."""
    patches = every(PatchVerified, events)
    return patches[-1].diff if patches and start_of(events).writes_patch else ""


def unfinished_commands(events: Sequence[Event]) -> list[CommandStarted]:
    """Those that were started and of which no more was heard, oldest first."""
    started: dict[tuple[str, str], CommandStarted] = {}
    for event in events:
        if isinstance(event, CommandStarted) and event.actor != "auditor":
            started[event.sandbox, event.command] = event
        elif isinstance(event, CommandRan):
            started.pop((event.sandbox, event.command), None)
    return sorted(started.values(), key=lambda event: event.id)


def checks_of(events: Sequence[Event]) -> tuple[Check, ...]:
    target = start_of(events).audit.target
    before = {ran.index: ran.passed for ran in within(PRECHECK, CheckRan, events)}
    after = {ran.index: ran for ran in within(READER, CheckRan, events)}
    return tuple(
        Check(
            criterion=criterion,
            command=str(command),
            passed=index in after and after[index].passed,
            passed_before=before.get(index, False),
            output=after[index].output if index in after else "not run",
        )
        for index, (criterion, command) in enumerate(
            zip(target.success_criteria, target.validation_commands, strict=True)
        )
    )


def gaps_of(events: Sequence[Event]) -> DocsGaps | None:
    if not (searched := first(NamesSearched, events)):
        return None
    names = tuple(name for name, place in searched.mentions.items() if not place)
    work = "\n".join(action.text for action in actions_of(events))
    used = tuple(name for name in names if find_word(name, work))
    return DocsGaps(names=names, used=used, pages=searched.pages, is_partial=searched.is_partial)


def unknowns_of(events: Sequence[Event]) -> set[Evidence]:
    """What the reader gives no record of. The literal one has no model, so no tools and no answer."""
    if not start_of(events).audit.runtime.has_agent:
        return {"tools", "answer"}
    return {kind for missing in every(EvidenceMissing, events) for kind in missing.kinds}


def usage_of(events: Sequence[Event]) -> Usage:
    calls = every(ModelCalled, events)
    bills = [closed.usd for closed in every(SandboxClosed, events)]
    all_closed = len(bills) >= len(every(SandboxOpened, events))
    unseen = [None for missing in every(EvidenceMissing, events) if "model calls" in missing.kinds]
    return Usage(
        input_tokens=_total([*unseen, *(call.input_tokens for call in calls)]),
        output_tokens=_total([*unseen, *(call.output_tokens for call in calls)]),
        cached_tokens=_total([*unseen, *(call.cached_tokens for call in calls)]),
        model_usd=_total([*unseen, *(call.usd for call in calls)]),
        sandbox_usd=_total(bills) if all_closed else None,
        steps=max((call.step for call in calls), default=0),
        seconds=events[-1].at if events else 0,
    )


def provenance_of(events: Sequence[Event], rubric_version: int) -> Provenance:
    start = start_of(events)
    runtime = start.audit.runtime
    has_model = runtime.has_agent and "model calls" not in unknowns_of(events)
    reader, sandbox = first(ReaderStarted, events), first(SandboxOpened, events)
    clone, packages = first(RepositoryCloned, events), within(READER, PackagesListed, events)
    hosts = sorted({contact.connection.host for contact in every(HostContacted, events)})
    offers = every(CheckoutOffered, events)
    return Provenance(
        tool_version=start.tool_version,
        rubric_version=rubric_version,
        reader=runtime.reader,
        reader_version=reader.version if reader else None,
        persona=runtime.agent_persona if runtime.has_agent else None,
        model=runtime.model_id if has_model else None,
        provider=runtime.inference_provider if has_model and not runtime.model_base_url else None,
        backend=sandbox.backend if sandbox else None,
        image=sandbox.image if sandbox else None,
        sandbox_tools=sandbox.tools if sandbox else {},
        checkout=next((f"{each.package} {each.version}" for each in offers if each.was_installed), None),
        services=tuple(dict.fromkeys(each.description for each in every(ServiceStarted, events) if not each.problem)),
        network=runtime.network,
        hosts=tuple(hosts) if sandbox and sandbox.logs_hosts else None,
        commit=clone.commit if clone else None,
        page_hashes={page.url: hashlib.sha256(page.source.encode()).hexdigest() for page in pages_read(events)},
        installed_versions=packages[-1].versions if packages else {},
        config_hash=start.config_hash,
    )


def _total(parts: Sequence[Number | None]) -> Number | None:
    """One unknown part makes the total unknown."""
    known = [part for part in parts if part is not None]
    return round(sum(known), 9) if len(known) == len(parts) else None
