"""Decides whose fault each failure is. Only a failure that a rule explains, and that came twice, is the docs'."""

from collections.abc import Callable, Sequence
from itertools import dropwhile

from auditor.evidence.replay import commands, examples, imports, surroundings
from auditor.evidence.replay.case import Case, Cause, Replay, open_question
from auditor.journey.event import Event
from auditor.reasons import Reason
from auditor.scorecard import Finding

# The first rule that finds a cause wins, so whatever can clear the docs comes before whatever can accuse them.
_RULES: list[Callable[[Case], Cause | None]] = [
    surroundings.sandbox_limit,
    surroundings.network_off,
    surroundings.registry_outage,
    surroundings.outside_service,
    surroundings.missing_facility,
    surroundings.missing_tool,
    surroundings.excluded_runtime,
    surroundings.newer_node,
    surroundings.timeout,
    commands.failed_install,
    commands.mistyped_installer,
    commands.unknown_program,
    commands.wrong_usage,
    commands.mistyped_path,
    commands.wrong_port,
    imports.missing_python_module,
    imports.missing_node_module,
    imports.missing_export,
    imports.wrong_module_system,
    examples.wrong_output,
    examples.undefined_name,
    examples.missing_file,
    examples.bad_syntax,
    examples.side_effect_of_replay,
    examples.changed_api,
    examples.other_exception,
]
# Errors in the code's own text, which no answer from a service could cause.
_PLAINLY_LOCAL = (
    r"^(ModuleNotFound|Import|Name|Reference|Syntax|Indentation)Error|No module named|Cannot find (module|package)"
    r"|(module|type object) '\S+' has no attribute|unexpected keyword argument|command not found"
)


def replay_findings(events: Sequence[Event]) -> list[Finding]:
    by_cause: dict[object, Finding] = {}
    for case in Replay(events).cases():
        cause = cause_of(case)
        finding = finding_of(case, cause)
        key = cause.group or (finding.line if finding.kind == "wrong_output" else case.failure.gist, finding.summary)
        known = by_cause.setdefault(key, finding)
        best = max(known, finding, key=lambda each: (each.proven, each.fails))
        by_cause[key] = best.model_copy(update={"events": tuple(sorted({*known.events, *finding.events}))})
    return list(by_cause.values())


def cause_of(case: Case) -> Cause:
    """What the error shows, less whatever the way in which it came about leaves in doubt."""
    cause = apparent_cause(case)
    if cause.untested or not (doubt := _doubt_about(case, cause)):
        return cause
    basis, untested = doubt
    return cause._replace(blame="undetermined", basis=basis, untested=untested)


def apparent_cause(case: Case) -> Cause:
    """Going by the error alone."""
    return next(filter(None, (rule(case) for rule in _RULES)), None) or open_question(
        "broken_example",
        "This step fails, and the error does not show why.",
        "Try it by hand. If it needs something first, say so; if it only illustrates, mark it to be skipped.",
        because="Nothing in the error ties it to the page or its product.",
    )


def finding_of(case: Case, cause: Cause) -> Finding:
    failure, trials = case.failure, filter(None, [case.tried, case.again])
    return Finding(
        kind=cause.kind,
        blame=cause.blame,
        proven=cause.blame == "docs",
        fails=cause.untested is None,
        page=failure.page,
        line=failure.line,
        end_line=failure.end_line,
        quote=failure.quote,
        summary=cause.summary,
        error=failure.error,
        suggestion=cause.suggestion,
        basis=cause.basis,
        events=tuple(dict.fromkeys(id for trial in trials for id in (*trial.attempt.events, trial.id))),
    )


def _doubt_about(case: Case, cause: Cause) -> tuple[str, Reason | None] | None:
    """Why it is not proven and, if it does not even show that the step fails, why not."""
    if unsteady := _unsteadiness(case):
        return unsteady
    if case.failure.doubt and not cause.decisive:
        return case.failure.doubt, case.failure.doubt_reason
    if case.failure.held_back and not case.error_says(r"^(Name|Syntax|Indentation)Error"):
        release = case.failure.held_back
        return f"The page may be right for {release}, which needs a later Python than the sandbox's.", Reason.OUR_GUESS
    if case.replay.may_call_out_unseen and not (cause.decisive or case.error_says(_PLAINLY_LOCAL)):
        return "This sandbox keeps no log of hosts, so an outside service may have had a part in it.", None
    if case.again is None and case.replay.forbids_repeats:
        return (
            "It failed as the page wrote it. With `secrets` nothing is tried twice, so its cause is not proven.",
            None,
        )
    if case.again is None:
        return "It failed once, and could not be tried again in a fresh sandbox.", Reason.UNCONFIRMED
    if set(case.again.attempt.repeats) - {"same"}:
        return "It failed alike in two fresh sandboxes, but had another result when repeated in one.", None
    if not case.failure.is_like(case.again.attempt.failure or case.failure):
        return "It failed in another way when tried again in a fresh sandbox.", None
    return None


def _unsteadiness(case: Case) -> tuple[str, Reason] | None:
    if case.again is None:
        return None
    again, is_output = case.again.attempt, case.failure.symptom == "wrong_output"
    reason = Reason.VARIES if is_output else Reason.UNCONFIRMED
    if again.failure is None:
        return "It did not fail when tried again in a fresh sandbox, so it may be flaky.", reason
    # What an earlier try left behind changes a result for good. Only chance brings the first result back.
    after_a_change = list(dropwhile("same".__eq__, again.repeats))
    differs_in_output = is_output and ("passed" in again.repeats or not case.failure.is_like(again.failure))
    if differs_in_output or "same" in after_a_change:
        return "Its result varies from one try to the next.", reason
    return None
