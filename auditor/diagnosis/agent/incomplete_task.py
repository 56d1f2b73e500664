"""Why a task was not completed, when no defect of the docs explains it."""

import difflib
from collections.abc import Sequence

from auditor.actions import Action, line_gist, lines_of
from auditor.diagnosis.agent.navigation import rate_limited_page
from auditor.diagnosis.agent.quotes import Passage
from auditor.diagnosis.agent.route import taken_at
from auditor.diagnosis.agent.tracing import Tracer
from auditor.diagnosis.failure_cases import Replay
from auditor.diagnosis.journey_facts import checks_of, start_of
from auditor.ecosystems import install_in, parse_error
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.event import CONTROL, READER, Event, first, within
from auditor.journey.run_events import CheckRan, CommandRan, ReaderStopped
from auditor.scorecard import Finding
from auditor.steps import Attempt
from auditor.stops import POLICIES, Stop
from auditor.text import one_line

_ERROR_LINES = 4
_NEARLY_THE_SAME = 0.8


def early_stop(events: Sequence[Event], findings: Sequence[Finding]) -> Finding | None:
    stopped = first(ReaderStopped, events)
    if not stopped or stopped.stop is Stop.FINISHED:
        return None
    limits = {Stop.OUT_OF_STEPS: "max_steps", Stop.OUT_OF_BUDGET: "max_cost_usd", Stop.OUT_OF_TIME: "max_run_seconds"}
    limit, hindered = limits.get(stopped.stop), any(finding.is_proven_defect for finding in findings)
    advice = f"Raise `{limit}` if the task needs more." if limit else "Try again, or with another model."
    if start_of(events).audit.is_check:
        advice = "Check one section at a time, with `PAGE#section`."
    return Finding(
        kind="reader_stopped",
        blame="undetermined" if hindered else "reader",
        summary=f"{POLICIES[stopped.stop].meaning}.",
        suggestion="Mend the proven defect first, and run the audit again." if hindered else advice,
        events=(stopped.id,),
    )


def obstacle(events: Sequence[Event], actions: Sequence[Action], findings: Sequence[Finding]) -> Finding | None:
    """What in the environment stopped the agent: a registry that was down, or a step of the docs that it barred."""
    tracer, barred = Tracer(events), [finding for finding in findings if finding.blame == "environment"]
    replay = Replay(events)
    cases = [case for case in replay.cases if any(case.tried.id in finding.events for finding in barred)]
    for action in _unresolved_failures(actions):
        assert action.ran
        for case in cases:
            if taken_at(case.step, [action]):
                return next(finding for finding in barred if case.tried.id in finding.events)
        if cause := _outside_cause(action.ran, replay, is_from_docs=tracer.trace(action).origin.startswith("docs")):
            return Finding(
                kind="blocked",
                blame="environment",
                summary=f"`{one_line(action.text, 80)}` failed because {cause}.",
                error=_last_lines(action.ran.output),
                suggestion="Check the audit's network and sandbox settings, and run it again.",
                events=(action.event,),
            )
    return rate_limited_page(events)


def explain_incomplete_task(events: Sequence[Event], actions: Sequence[Action], *, commands_are_known: bool) -> Finding:
    attempts = Replay(events).attempts
    unmet = next(check for check in checks_of(events) if not check.passed)
    controls = within(CONTROL, CheckRan, events)
    page_is_enough = bool(controls) and all(check.passed for check in controls)
    clean = any(a.outcome == "passed" for a in attempts) and not any(a.failure for a in attempts)
    failure = next(reversed(_unresolved_failures(actions)), None)
    typo = _typo(actions, attempts)
    strayed = commands_are_known and bool(failure or typo or _left_out(attempts, actions))
    # A task with a reference solution asks for a program of the reader's own, so leaving the page is no mistake.
    at_fault = page_is_enough or (clean and strayed and not start_of(events).audit.reference)
    evidence = [failure.event] if failure else [c.id for c in within(READER, CheckRan, events) if not c.passed]
    error = _last_lines(failure.ran.output if failure and failure.ran else unmet.output)
    if not at_fault:
        return Finding(
            kind="ambiguous",
            blame="undetermined",
            summary=f"The task was not completed, and no defect of the docs is proven. Not met: {unmet.criterion}.",
            error=error,
            suggestion="See that the page covers the whole task, and that the checks ask for no more.",
            basis="The docs replay clean, but following them does not satisfy the checks."
            if clean
            else "No clean replay is there to compare with.",
            events=tuple(evidence),
        )
    passage, wrote = typo or (None, "")
    lead = "The docs replay clean" if clean else "Followed word for word, the docs pass the checks"
    return Finding(
        kind="reader_mistake",
        blame="reader",
        page=passage.page if passage else None,
        line=passage.line if passage else None,
        end_line=passage.end_line if passage else None,
        quote=passage.text if passage else "",
        summary=f"{lead}, but the reader " + (f"wrote `{wrote}` instead." if wrote else "did not finish the task."),
        error=error,
        suggestion="Nothing here needs to change in the docs. Repeat the audit to see how often this happens.",
        basis="The same checks passed after a literal replay of the page." if page_is_enough else "",
        events=tuple(evidence),
    )


def _unresolved_failures(actions: Sequence[Action]) -> list[Action]:
    """Commands that failed and never afterwards worked. Any install that works makes up for one that did not."""
    failures: dict[str, Action] = {}
    for action in actions:
        if action.ran and not (action.only_looks and "curl" not in action.text):
            key = "install" if action.install else action.gist
            failures.pop(key, None)
            if action.failed or action.ran.limit:
                failures[key] = action
    return list(failures.values())


def _outside_cause(ran: CommandRan, replay: Replay, *, is_from_docs: bool) -> str:
    error = parse_error(ran.output)
    unreached = [connection for connection in ran.connections if connection.outcome != "connected"]
    if replay.is_offline and unreached and (is_from_docs or install_in(ran.command)):
        return "the network is off"
    if any(c.package_source for c in unreached) or error.kind is ErrorKind.REGISTRY_DOWN:
        return "the package registry could not be reached"
    if not is_from_docs:
        return ""
    if unreached:
        return f"the sandbox could not reach {unreached[0].host}"
    if not replay.logs_hosts and error.kind is ErrorKind.NO_SERVICE:
        return "the sandbox could not reach a service"
    if ran.limit:
        return f"it ran into the sandbox's limit on {ran.limit}"
    lacks = error.kind is ErrorKind.LACKS_FACILITY or (error.kind, error.name) == (ErrorKind.MISSING_PROGRAM, "sudo")
    return f"it needs what the sandbox lacks: {error.name}" if lacks else ""


def _typo(actions: Sequence[Action], attempts: Sequence[Attempt]) -> tuple[Passage, str] | None:
    """A line of the page that the agent never got right, and what it wrote that is nearly the same."""
    passed = [attempt.step for attempt in attempts if attempt.outcome == "passed"]
    on_the_page = {line for step in passed for line in lines_of(step.text)}
    final = {action.path or action.text: action for action in actions if action.path or action.failed}
    written = {line_gist(line): line.strip() for action in final.values() for line in action.text.split("\n")}
    novel = [line for line in written if line and line not in on_the_page]
    for step in passed:
        if step.kind == "command" and taken_at(step, actions):
            continue
        for text, number in zip(step.text.split("\n"), step.lines, strict=False):
            if line_gist(text) and line_gist(text) not in written:
                for near in difflib.get_close_matches(line_gist(text), novel, n=1, cutoff=_NEARLY_THE_SAME):
                    return Passage(step.page, number, number, text.strip()), written[near]
    return None


def _left_out(attempts: Sequence[Attempt], actions: Sequence[Action]) -> bool:
    needed = (a.step for a in attempts if a.outcome == "passed" and not a.step.implied)
    return any(step.kind in ("command", "file") and not taken_at(step, actions) for step in needed) or not actions


def _last_lines(output: str) -> str:
    return "\n".join(one_line(line, 300) for line in output.strip().splitlines()[-_ERROR_LINES:])
