"""Failures that come from a service: it is missing, has gone, or lacks what the reader's own would have."""

import re
import shlex
from collections.abc import Sequence

from auditor.config.service_spec import ServiceSpec
from auditor.diagnosis.blame import Cause
from auditor.diagnosis.failure_cases import FailureCase
from auditor.diagnosis.finding_words import Problem
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.journey.event import every
from auditor.journey.run_events import ServiceStarted
from auditor.known_services import KNOWN_SERVICES, POSTGRES
from auditor.text import one_line

_LOCAL_PORT = re.compile(
    r"""(?: localhost | 127\.0\.0\.1 | ::1\]? ) (?: : | [\w"'(),.:\ ]{0,20}?(?:\ port[\ =]|['"],\ ) )
        (?P<port>\d{2,5})\b
        | \.s\.PGSQL\.(?P<socket>\d{2,5})""",
    re.X,
)
_NO_SUCH_LOGIN = re.compile(r'\b(?P<what>database|role) "(?P<name>[\w.@-]{1,63})" does not exist')
_NO_SUCH_TABLE = re.compile(r'relation "[\w.]{1,100}" does not exist')
_MAKES_A_TABLE = re.compile(r"\bcreate\s+(\w+\s+)?table\b", re.I)
_PORT_TAKEN = re.compile(r"already in use|EADDRINUSE", re.I)


def service_cause(case: FailureCase) -> Cause | None:
    error = case.error
    if error.is_in_the_text or (case.failure.symptom == "timeout" and error.kind is not ErrorKind.NO_SERVICE):
        return None
    if error.kind is ErrorKind.MISSING_PROGRAM:
        return _missing_program(error.name)
    # The error's own lines, since a traceback also quotes code that went well.
    said = f"{case.failure.error}\n{error.text}"
    tried = {each.service.local_port: each for each in every(ServiceStarted, case.replay.events)}
    running = [each for each in tried.values() if not each.problem]
    if cause := _what_it_lacks(case, said, running):
        return cause
    if error.kind not in (ErrorKind.NO_SERVICE, ErrorKind.NO_ANSWER) or case.failure.symptom == "wrong_output":
        return None
    if not (port := _local_port_in(said) or _local_port_in(case.output)):
        return None
    if service := tried.get(port):
        if service.problem:
            return Cause(Problem.SERVICE_NOT_STARTED, name=one_line(service.problem, 400).removesuffix("."))
        return Cause(Problem.SERVICE_UNREACHED, name=service.description)
    return _missing_service(case, port, said, running)


def _local_port_in(text: str) -> int:
    ports = (int(found["port"] or found["socket"]) for found in _LOCAL_PORT.finditer(text))
    return next((port for port in ports if port < 2**16), 0)


def _missing_program(name: str) -> Cause | None:
    for known in KNOWN_SERVICES.values():
        if name == known.program:
            return Cause(Problem.SERVICE_MISSING, name=known.name, owner=known.name, detail=known.port)
        if name in known.tools:
            return Cause(Problem.LACKS_TOOL, name=name)
    return None


def _what_it_lacks(case: FailureCase, said: str, running: Sequence[ServiceStarted]) -> Cause | None:
    for started in running:
        spec, name = started.service, started.description
        if _PORT_TAKEN.search(case.output) and re.search(rf"\b{spec.local_port}\b", case.output + case.failure.quote):
            return Cause(Problem.SERVICE_IN_THE_WAY, name=name)
        known = spec.known
        if known and (lacked := known.lacks.search(said)):
            return Cause(Problem.SERVICE_LACKS_FEATURE, name=name, owner=known.name, detail=lacked[0])
        if known and known.refusal.search(said):
            return Cause(Problem.SERVICE_REFUSES, name=name)
        if known is POSTGRES and (login := _NO_SUCH_LOGIN.search(said)):
            variable = "POSTGRES_DB" if login["what"] == "database" else "POSTGRES_USER"
            option = spec.model_copy(update={"env": spec.env | {variable: login["name"]}}).as_option
            return Cause(Problem.SERVICE_LACKS_LOGIN, name=name, owner=shlex.quote(option), detail=login[0])
        if known is POSTGRES and (table := _NO_SUCH_TABLE.search(said)) and not _has_made_a_table(case):
            return Cause(Problem.SERVICE_LACKS_DATA, name=name, detail=table[0])
    return None


def _has_made_a_table(case: FailureCase) -> bool:
    """If the page has, a table that is missing is more likely its own slip than the reader's to bring."""
    ran = [*(step for step in case.done if step.kind != "file"), *case.code]
    return any(_MAKES_A_TABLE.search(step.text) for step in ran)


def _missing_service(case: FailureCase, port: int, said: str, running: Sequence[ServiceStarted]) -> Cause | None:
    by_port = (known for known in KNOWN_SERVICES.values() if known.port == port)
    by_client = (known for known in KNOWN_SERVICES.values() if known.client.search(said))
    if known := next(by_port, None) or next(by_client, None):
        if elsewhere := [each.description for each in running if each.service.known is known]:
            option = ServiceSpec(name=known.name, port=port).as_option
            return Cause(Problem.SERVICE_ELSEWHERE, name=elsewhere[0], owner=option, detail=port)
        option = ServiceSpec(name=known.name, port=None if port == known.port else port).as_option
        return Cause(Problem.SERVICE_MISSING, name=known.name, owner=option, detail=port)
    # A request that `curl` makes is most likely for the page's own server, about which there is more to say.
    return Cause(Problem.PORT_UNSERVED, detail=port) if case.error.kind is ErrorKind.NO_SERVICE else None
