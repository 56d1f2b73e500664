"""Failures that come from the sandbox or the outside world. They are never the docs' fault."""

import re

from packaging.version import Version

from auditor.evidence.replay.case import Case, Cause, open_question
from auditor.readers.literal.shell_source import KNOWN_PROGRAMS
from auditor.reasons import Reason

REGISTRY_TROUBLE = re.compile(
    r"""Retrying\ \(Retry | Could\ not\ fetch\ URL\ \S+\ (?!404) | ReadTimeout | HTTP\ error\ (?:5\d\d|429|40[13])
        | \b(?:5\d\d|429)\ (?:Server\ Error|error\ responses|Too\ Many)
        | \bE(?:5\d\d|429|40[13]|CONNRESET|CONNREFUSED|TIMEDOUT|NOTFOUND|AI_AGAIN)\b""",
    re.X,
)
_NO_CONNECTION = re.compile(
    r"""Connection\ ?(?:Refused|Error|reset) | ConnectError | Proxy\ ?Error | Tunnel\ connection | URLError
        | gaierror | name\ resolution | Name\ or\ service | resolve\ host | Network\ is\ unreachable
        | (?:Could\ not|Couldn't|Can't|Unable\ to|Failed\ to)\ connect | Error\ \d+\ connecting | Connect\ call\ failed
        | ServerSelectionTimeout | NoBrokers | connection\ to\ server | fetch\ failed
        | \bE(?:CONNREFUSED|NOTFOUND|AI_AGAIN|NETUNREACH)\b""",
    re.I | re.X,
)
_CURL_TO_LOCALHOST = re.compile(r"Failed to connect to (localhost|127\.0\.0\.1|0\.0\.0\.0)\b")
_FACILITIES = {
    "a key or an account": r"""
        (?i: api[ _-]?key | credential | access[ _-]token | unauthori[sz]ed | authenticat | environment\ variable )
        | KeyError:\ '[A-Z_]{4,}' | must\ specify\ a\ region""",
    "a display or a device": r"""
        DISPLAY | tkinter | /dev/\w+ | (?i: cannot\ open\ display | platform\ plugin | no\ such\ device | cuda )""",
    "wider rights": r"""
        Read-only\ file\ system | Permission\ ?(denied|Error) | \bE(ACCES|ROFS|PERM)\b | not\ permitted | sudo:
        | externally-managed-environment | Can\ not\ perform\ a\ '--user'\ install""",
    "a compiler or a system library": r"""
        command\ '\S*(cc|g\+\+|clang)'\ failed | \.h:\ No\ such\ file | gyp\ ERR | pg_config | pkg-config | ensurepip
        | cannot\ open\ shared\ object | (?i: rust\ compiler | cmake | (find|load)\ (\w+\ ){0,2}(library|lib\w+) )""",
    "a locale, a time zone or a font": r"""
        unsupported\ locale | ZoneInfoNotFound | No\ time\ zone\ found | cannot\ open\ resource""",
    "another program": r"""
        (?i: executable | \bjava\b | ffmpeg ) | \b(on|in)\ (your\ |the\ |system\ )*\$?PATH\b | spawn\ \S+\ ENOENT""",
}
_NAMES_A_SYMBOL = (
    r"has no attribute|cannot import name|unexpected keyword|is not (defined|a function)|No module named '(?!_?tkinter)"
)
_NEWER_BUILT_IN = r"\b(Array|Iterator|Map|Object|Promise|Set|URL|process)\.\w+ is not a function"
_RUNTIME_TOO_OLD = re.compile(r"requires? a different Python|Requires-Python|EBADENGINE", re.I)
_LEAST_VERSION = re.compile(
    r"""\b(?P<runtime>python|node) (?:\.?js)? \W{0,3}? (?:version\ )? (?P<at_least>(?:>=?|≥)\ ?)?
        v? (?P<version>\d+(?:\.\d+)?) (?:\.[\dx]+)?
        (?(at_least) | \W{0,2}? (?:\+|(?:or|and)\ (?:later|newer|higher|above|greater|up)) )""",
    re.I | re.X,
)
# For an audit, and for `check`, which takes options and no TOML.
_ADVICE = {
    "network": (
        "To test it, set `network` to `packages` or `public`.",
        "To test it, use `--network packages` or `--network public`.",
    ),
    "host": ("To test it, add {} to `allowed_hosts`.", "To test it, use `--network public` where {} can be reached."),
    "service": ("Start it in `setup_commands`.", "Start it with `--setup`."),
    "facility": (
        "To test it, provide that through `secrets`, `setup_commands` or `docker_image`.",
        "To test it, provide that with `--setup` or `--env`. A key needs an audit, which `init` drafts.",
    ),
    "tool": (
        "Install `{}` in `setup_commands`, or name an image that has it.",
        "Install `{}` with `--setup`, or name an image that has it in `READINESS_AUDIT_IMAGE`.",
    ),
    "runtime": (
        "Name an image with a version that the product supports, in `docker_image`.",
        "Name an image with a version that the product supports, in `READINESS_AUDIT_IMAGE`.",
    ),
    "time": (
        "If it is only slow, raise `command_timeout_seconds`; if it never ends, mark it to be skipped.",
        "If it never ends, mark it to be skipped. More time needs an audit, which `init` drafts.",
    ),
}


def lacks_a_service(output: str) -> bool:
    """A request to the page's own server is left out: its port may be the page's mistake."""
    return bool(_NO_CONNECTION.search(output)) and not _CURL_TO_LOCALHOST.search(output)


def sandbox_limit(case: Case) -> Cause | None:
    limit = next((ran.limit for ran in case.runs if ran.limit), "")
    if limit or case.error_says(r"MemoryError|No space left|ENOSPC|Too many open files"):
        return _blocked(f"This step ran into the sandbox's limit on {limit or 'resources'}.", "Try a larger sandbox.")
    return None


def network_off(case: Case) -> Cause | None:
    wanted_network = case.instruction.packages and REGISTRY_TROUBLE.search(case.output)
    if case.replay.is_offline and (wanted_network or any(ran.connections for ran in case.runs)):
        summary = "This step needs the network, which is off."
        return _blocked(summary, _advice(case, "network"))
    return None


def registry_outage(case: Case) -> Cause | None:
    unreached = any(c.package_source and c.outcome != "connected" for ran in case.runs for c in ran.connections)
    if unreached or (case.instruction.packages and REGISTRY_TROUBLE.search(case.output)):
        return _blocked(
            "The package registry could not be reached.", "Check the network setting, and run the audit again."
        )
    return None


def outside_service(case: Case) -> Cause | None:
    hosts = [connection for ran in case.runs for connection in ran.connections if not connection.package_source]
    if unreached := next((host for host in hosts if host.outcome != "connected"), None):
        suggestion = _advice(case, "host").format(unreached.host)
        return _blocked(f"This step needs {unreached.host}, which the sandbox could not reach.", suggestion)
    if hosts:
        summary = f"This step did not go as the page says, and it depends on {hosts[0].host}."
        because = "An outside service may answer differently each time, and to each caller."
        return open_question(
            "broken_example", summary, "Try the step by hand.", because=because, untested=Reason.ENVIRONMENT
        )
    if case.failure.symptom != "wrong_output" and lacks_a_service(case.failure.error):
        return _blocked("This step needs a service that the sandbox does not have.", _advice(case, "service"))
    return None


def missing_facility(case: Case) -> Cause | None:
    # These name a symbol, which may be called anything.
    if case.failure.symptom != "error" or case.error_says(_NAMES_A_SYMBOL):
        return None
    text = case.output if case.instruction.packages and "matching" not in case.failure.error else case.failure.error
    for facility, pattern in _FACILITIES.items():
        if re.search(pattern, text, re.X):
            suggestion = _advice(case, "facility")
            return _blocked(f"This step needs what the sandbox lacks: {facility}.", suggestion)
    return None


def missing_tool(case: Case) -> Cause | None:
    missing = case.error_says(r"([\w.+-]+): (?:command )?not found|No module named '?(pip|venv)\b")
    tool = missing and (missing[1] or missing[2])
    if tool and (tool in KNOWN_PROGRAMS | {"venv"} or re.fullmatch(r"python[\d.]+|pip[\d.]+", tool)):
        return _blocked(f"The sandbox has no `{tool}`.", _advice(case, "tool").format(tool))
    return None


def excluded_runtime(case: Case) -> Cause | None:
    suggestion = _advice(case, "runtime")
    name = case.runtime
    have = re.search(r"\d+\.\d+", case.replay.tools.get(name) or case.replay.tools.get(f"{name}3", ""))
    floors = [
        said["version"] for said in _LEAST_VERSION.finditer(case.replay.source) if said["runtime"].lower() == name
    ]
    if have and floors and min(map(Version, floors)) > Version(have[0]):
        return _blocked(f"The page asks for a later {name.title()} than the sandbox's {have[0]}.", suggestion)
    no_release_at_all = not re.search(r"from versions: \d", case.output)
    if case.instruction.packages and _RUNTIME_TOO_OLD.search(case.output) and no_release_at_all:
        return _blocked(f"The package does not support the sandbox's version of {name.title()}.", suggestion)
    if any(f"node_modules/{package}/" in case.output for package in _need_another_node(case)):
        return _blocked("This step fails, and npm warned that a package needs another version of Node.", suggestion)
    return None


def newer_node(case: Case) -> Cause | None:
    in_package = case.failure.raised_in and "node_modules" in case.output
    if case.error_says(_NEWER_BUILT_IN) or (in_package and case.error_says(r"^(ReferenceError|SyntaxError)")):
        summary = "This step uses a part of JavaScript that the sandbox's Node does not have."
        because = "It may work with a later Node, or in a browser."
        return open_question(
            "version_mismatch",
            summary,
            "Say which versions of Node it needs.",
            because=because,
            untested=Reason.ENVIRONMENT,
        )
    return None


def timeout(case: Case) -> Cause | None:
    if case.failure.symptom != "timeout":
        return None
    suggestion = _advice(case, "time")
    return open_question(
        "blocked",
        "This step did not finish.",
        suggestion,
        because="It may be slow, or meant to run on.",
        untested=Reason.TIMED_OUT,
    )


def _need_another_node(case: Case) -> list[str]:
    commands = case.replay.commands
    earlier = (commands[id] for attempt in case.earlier for id in attempt.events if id in commands)
    return re.findall(r"EBADENGINE +package: '(\S+)@", "\n".join(ran.output for ran in [*case.replay.setup, *earlier]))


def _blocked(summary: str, suggestion: str) -> Cause:
    basis = "The cause lies outside the page and its product."
    return Cause("blocked", "environment", summary, suggestion, basis, untested=Reason.ENVIRONMENT)


def _advice(case: Case, need: str) -> str:
    return _ADVICE[need][case.replay.is_check]
