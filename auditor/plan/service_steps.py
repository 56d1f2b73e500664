"""A page's own `docker run` of Redis or PostgreSQL, for which a service of ours stands in."""

import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from auditor import shell
from auditor.config.service_spec import MAX_SERVICES, ServiceSpec, WantedService
from auditor.journey.run_events import ServiceStarted
from auditor.known_services import KNOWN_SERVICES, KnownService
from auditor.reasons import Reason, Why, why
from auditor.steps import Step

_SWITCHES = re.compile(r"-[dit]+|--(detach|interactive|tty|rm|init)(=true)?")
_LONG_NAMES = {"-p": "--publish", "-e": "--env", "-v": "--volume", "-h": "--hostname", "--net": "--network"}
_HARMLESS_OPTIONS = re.compile(r"--(name|hostname|restart|platform|pull|shm-size|memory|label|network|health-\w+)")
_HARMLESS_VARIABLES = ("PGDATA", "TZ", "LANG")
_PUBLISHED = re.compile(r"(?:(?:127\.0\.0\.1|0\.0\.0\.0):)?(?P<outer>[1-9][0-9]{0,4}):(?P<inner>[0-9]{1,5})(?:/tcp)?")
_OFFICIAL_IMAGE = re.compile(r"(?:docker\.io/)?(?:library/)?(?P<name>\w+)(?::[\w.-]+)?")
_AUTH_METHODS = ("trust", "md5", "password", "scram-sha-256")


class _DockerRun(NamedTuple):
    options: list[tuple[str, str]]
    image: str
    words: list[str]
    """What follows the image."""

    def values_of(self, option: str) -> list[str]:
        return [value for name, value in self.options if name == option]

    @property
    def ports(self) -> dict[int, int]:
        """The port on localhost for each of the container's."""
        published = filter(None, map(_PUBLISHED.fullmatch, self.values_of("--publish")))
        return {int(each["inner"]): int(each["outer"]) for each in published if int(each["outer"]) < 2**16}


def stand_in_for_containers(steps: list[Step]) -> list[Step]:
    """Another `docker run` on the same port is an alternative, since both could not run."""
    started: dict[int, tuple[Step, ServiceSpec]] = {}
    for step in filter(_needs_docker, steps):
        if (spec := _service_started_by(step)) and len(started) < MAX_SERVICES:
            started.setdefault(spec.local_port, (step, spec))
    names = {spec.title for _, spec in started.values()}

    def revised(step: Step) -> Step:
        own = _service_started_by(step)
        for port in [own.local_port] if own else _ports_published_by(step):
            if port in started:
                first, spec = started[port]
                skip = why(Reason.SERVICE, spec.title) if first is step else why(Reason.ALTERNATIVE, first.line)
                return step.but(skip=skip)
        match _docker_words(step):
            case ["pull", image] if (known := _known_by_image(image)) and known.name in names:
                return step.but(skip=why(Reason.SERVICE, known.name))
        return step

    return [revised(step) if _needs_docker(step) else step for step in steps]


def wanted_services(given: Sequence[ServiceSpec], steps: Sequence[Step]) -> list[WantedService]:
    """Returns the audit's services and the page's. Where both have one, the page sets what the audit does not."""
    wanted = [WantedService(spec) for spec in given]
    standing_in = (step for step in steps if step.skip and step.skip.reason is Reason.SERVICE)
    for theirs in filter(None, map(_service_started_by, standing_in)):
        on_its_port = [at for at, each in enumerate(wanted) if each.spec.local_port == theirs.local_port]
        portless = [at for at, each in enumerate(wanted) if each.spec.known is theirs.known and not each.spec.port]
        if (at := next(iter(on_its_port + portless), None)) is None:
            wanted.append(WantedService(theirs, is_required=False, is_from_page=True))
        elif (ours := wanted[at].spec).known is theirs.known:
            keys = {"port": theirs.local_port, "env": theirs.env | ours.env, "args": ours.args or theirs.args}
            wanted[at] = WantedService(ours.model_copy(update=keys), is_from_page=True)
    return wanted


def service_in_place_of(step: Step, services: Sequence[ServiceStarted]) -> Why | None:
    """Says why a step that starts a server is not run: a service takes its place, or was meant to."""
    if step.kind != "command":
        return None
    running = [each.service for each in services if not each.problem]
    if step.skip and step.skip.reason is Reason.SERVICE and (spec := _service_started_by(step)):
        if any(each.local_port == spec.local_port for each in running):
            return step.skip
        absent = f"the service {spec.title} is not running. Give it with `--service {shlex.quote(spec.as_option)}`"
        problem = next((each.problem for each in services if each.service.local_port == spec.local_port), absent)
        return why(Reason.ENVIRONMENT, f"{problem[0].upper()}{problem[1:].removesuffix('.')}.")
    for spec in running:
        # Our own Redis is no stand-in for some other image. One that the audit names is meant as such.
        is_chosen = (spec.image or spec.command) and _needs_docker(step)
        is_usual = spec.known and spec.local_port == spec.known.port and step.text.rstrip(" &") == spec.known.program
        if (is_chosen and spec.local_port in _ports_published_by(step)) or (is_usual and not step.skip):
            return why(Reason.SERVICE, spec.title)
    return None


def _service_started_by(step: Step) -> ServiceSpec | None:
    """Returns None unless a service can do all that the command does, and a reader's localhost would have it."""
    run = _docker_run(step)
    known = _known_by_image(run.image) if run else None
    if not run or not known:
        return None
    port = known.port if "host" in run.values_of("--network") else run.ports.get(known.port)
    env = {name: value for name, _, value in (each.partition("=") for each in run.values_of("--env"))}
    env = {name: value for name, value in env.items() if name not in _HARMLESS_VARIABLES}
    words = run.words[1:] if run.words[:1] == [known.program] else run.words
    keeps_only_data = all(
        f"{volume.partition(':')[2].partition(':')[0]}/".startswith(f"{known.data_folder}/")
        for volume in run.values_of("--volume")
    )
    others = {name for name, _ in run.options} - {"--publish", "--env", "--volume"}
    is_plain = (
        all(map(_HARMLESS_OPTIONS.fullmatch, others))
        and all(name in known.variables and value for name, value in env.items())
        and env.get("POSTGRES_HOST_AUTH_METHOD", "trust") in _AUTH_METHODS
        and (not words or words[0].startswith("-"))
        # A variable of the shell's is not known here, and a path or a port would be the container's.
        and not re.search(r"[$`\0]", "".join([*env.values(), *words]))
        and not re.search(r"/|port\b|(^| )-p", " ".join(words))
    )
    if not (port and keeps_only_data and is_plain and known.can_start_with(env)):
        return None
    return ServiceSpec(name=known.name, port=port, env=env, args=shlex.join(words) or None)


def _ports_published_by(step: Step) -> list[int]:
    run = _docker_run(step)
    return list(run.ports.values()) if run else []


def _needs_docker(step: Step) -> bool:
    return step.skip in (why(Reason.NEEDS_TOOL, "docker"), why(Reason.NEEDS_TOOL, "podman"))


def _known_by_image(image: str) -> KnownService | None:
    official = _OFFICIAL_IMAGE.fullmatch(image)
    return KNOWN_SERVICES.get(official["name"]) if official else None


def _docker_words(step: Step) -> list[str]:
    match shell.commands_in(step.text):
        case (command,) if command.program in ("docker", "podman"):
            return list(command.words[2 if command.words[1:2] in (("container",), ("image",)) else 1 :])
    return []


def _docker_run(step: Step) -> _DockerRun | None:
    verb, *words = _docker_words(step) or [""]
    options: list[tuple[str, str]] = []
    while verb == "run" and words:
        word = words.pop(0)
        if not word.startswith("-"):
            return _DockerRun(options, word, words)
        if _SWITCHES.fullmatch(word):
            continue
        # As in `--name=db`, `-p6379:6379` and `-dp 6379:6379`.
        short = re.fullmatch(r"-[dit]*(\w)=?(.*)", word, re.S)
        name, value = (f"-{short[1]}", short[2]) if short else word.partition("=")[::2]
        options.append((_LONG_NAMES.get(name, name), value or (words.pop(0) if words else "")))
    return None
