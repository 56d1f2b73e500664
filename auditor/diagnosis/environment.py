"""Failures that come from the sandbox or the outside world. They are never the docs' fault."""

import re

from auditor.diagnosis.blame import Cause
from auditor.diagnosis.contradictions.versions import is_below, runtime_floors
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Doubt, Problem
from auditor.diagnosis.service_faults import service_cause
from auditor.ecosystems import KNOWN_PROGRAMS, PROVIDED_PROGRAMS
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.journey.event import first
from auditor.journey.run_events import CheckoutOffered
from auditor.redaction import names_a_credential
from auditor.text import words_in

_NO_FITTING_RELEASE = (ErrorKind.NO_RELEASE, ErrorKind.CONFLICT)
_ABOUT_A_KEY = re.compile(r"(?:key|(?<!unexpected )token|secret)\b|credential|jwt|placeholder", re.IGNORECASE)
_ABOUT_A_CREDENTIAL = re.compile(r"(?:api|access|secret).?(?:key|token)|credential|jwt|placeholder", re.IGNORECASE)
_TOOLS = KNOWN_PROGRAMS.union(*((program, tool.name) for program, tool in PROVIDED_PROGRAMS.items()))


def environment_cause(case: FailureCase) -> Cause | None:
    error = case.error
    kind = error.kind if case.failure.symptom != "wrong_output" else ErrorKind.UNKNOWN
    limit = next((ran.limit for ran in case.runs if ran.limit), "")
    if limit or kind is ErrorKind.LIMIT:
        return Cause(Problem.LIMIT, name=limit or "resources")
    if cause := _network_cause(case, kind) or service_cause(case) or _placeholder_cause(case):
        return cause
    checkout = first(CheckoutOffered, case.replay.events)
    if checkout and kind in _NO_FITTING_RELEASE and checkout.package in _names_in(error):
        return Cause(Problem.OTHER_THAN_THE_CHECKOUT, name=checkout.package, offer=checkout.version)
    if kind is ErrorKind.NO_SERVICE:
        return Cause(Problem.NO_SERVICE)
    if kind is ErrorKind.LACKS_FACILITY:
        return Cause(Problem.LACKS_FACILITY, name=error.name)
    if key := _key_that_is_not_set(case):
        return Cause(Problem.LACKS_FACILITY, name=f"a value for `{key}`")
    if kind is ErrorKind.MISSING_PROGRAM and error.name.rstrip("0123456789.") in _TOOLS:
        return Cause(Problem.LACKS_TOOL, name=error.name)
    if kind is ErrorKind.OTHER_RUNTIME or _page_asks_for_a_later_runtime(case):
        return Cause(Problem.OTHER_RUNTIME, name=case.ecosystem.title)
    return Cause(Problem.TIMEOUT, Doubt.SLOW) if case.failure.symptom == "timeout" else None


def _network_cause(case: FailureCase, kind: ErrorKind) -> Cause | None:
    connections = [connection for ran in case.runs for connection in ran.connections]
    if case.error.is_in_the_text and case.failure.symptom == "error" and not case.is_about_a_value:
        # A wrong name is wrong whatever else the step reached for, unless that was the package with the name.
        connections = [each for each in connections if each.package_source or kind is ErrorKind.MISSING_MODULE]
    unreached = [connection for connection in connections if connection.outcome != "connected"]
    if case.replay.is_offline and (connections or kind is ErrorKind.REGISTRY_DOWN):
        return Cause(Problem.NETWORK_OFF)
    if kind is ErrorKind.REGISTRY_DOWN or any(connection.package_source for connection in unreached):
        return Cause(Problem.REGISTRY_DOWN)
    for each in (each for each in unreached if (each.host, each.port) in case.replay.bound_endpoints):
        return Cause(Problem.KEY_NOT_CARRIED, name=each.host, detail=each.reason)
    if unreached:
        return Cause(Problem.HOST_REFUSED, name=unreached[0].host)
    if outside := next((connection for connection in connections if not connection.package_source), None):
        return Cause(Problem.OUTSIDE_SERVICE, Doubt.OUTSIDE_SERVICE, name=outside.host)
    return None


def _placeholder_cause(case: FailureCase) -> Cause | None:
    """A client that checks or decodes its key fails on a bound secret's placeholder, before it makes any request."""
    if not case.replay.bound_secrets:
        return None
    is_unexplained = case.failure.symptom == "error" and not (case.error.is_in_the_text and not case.is_about_a_value)
    texts = [case.failure.error, *(step.text for step in case.code)]
    is_named = any(name in text for name in case.replay.bound_secrets for text in texts)
    # A client may read the variable by itself, but most errors about a key or a token are about another kind.
    about_it = (_ABOUT_A_KEY if is_named else _ABOUT_A_CREDENTIAL).search(case.failure.error)
    if is_unexplained and about_it:
        return Cause(Problem.NEEDS_THE_REAL_KEY, name=" or ".join(f"`{name}`" for name in case.replay.bound_secrets))
    return None


def _key_that_is_not_set(case: FailureCase) -> str:
    """Code that reads a key from the environment gets an empty value, and fails only where it uses that."""
    is_about_nothing = case.failure.symptom == "error" and words_in(case.failure.error) & {"NoneType", "undefined"}
    lines = (line for step in case.code for line in step.text.split("\n") if is_about_nothing and "env" in line)
    return min(
        (word for line in lines for word in words_in(line) if word.isupper() and names_a_credential(word)), default=""
    )


def _page_asks_for_a_later_runtime(case: FailureCase) -> bool:
    have = case.replay.tools.get(case.ecosystem.runtime, "")
    stated = (runtime_floors(page, case.ecosystem, also_bare=True) for page in case.replay.pages[:1])
    floors = [floor.number for each in stated for floor in each]
    return bool(have and floors) and all(is_below(have, floor) for floor in floors)


def _names_in(error: ParsedError) -> list[str]:
    return re.findall(r"@?[\w/-]+", (error.name or error.text).lower().replace("_", "-"))
