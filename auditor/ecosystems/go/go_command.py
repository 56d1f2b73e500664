"""Reads the `go` command's arguments."""

import posixpath
import shlex
from collections.abc import Sequence

from auditor.ecosystems.go.go_source import is_made_up
from auditor.ecosystems.protocol import Ecosystem, Invocation, Requirement, Role
from auditor.reasons import Reason, why
from auditor.shell import Command

_TAKES_A_VALUE = frozenset("-C -o -p -tags -ldflags -gcflags -mod -modfile -exec -buildmode -run -bench -count".split())


def parse_command(go: Ecosystem, command: Command) -> Invocation | None:
    if command.program != "go" or len(command.words) < 2:
        return None
    verb, *arguments = command.words[1:]
    places = [at for at, word in enumerate(arguments) if word[:1] != "-" and arguments[at - 1] not in _TAKES_A_VALUE]
    targets = [arguments[at] for at in places]
    wanted = [each for each in targets[: 1 if verb == "run" else None] if _is_published(each)]
    obstacle = next((why(Reason.PLACEHOLDER, each) for each in wanted if is_made_up(each)), None)
    match verb:
        case "get" | "install" if wanted:
            is_plain = all(word in ("-u", "-v") for word in arguments if word.startswith("-"))
            requirements = tuple(map(_requirement, wanted))
            install = Invocation(go, Role.INSTALL, requirements=requirements, is_plain=is_plain, obstacle=obstacle)
            return install._replace(is_global=verb == "install")
        case "run" if wanted:
            return Invocation(go, Role.FETCH_AND_RUN, wanted[0], obstacle=obstacle)
        case "run" if targets:
            files = [at for at in places if targets[0].endswith(".go") and arguments[at].endswith(".go")]
            built = (word if "*" in word else shlex.quote(word) for word in arguments[: max([places[0], *files]) + 1])
            build = " ".join(["go build -o /dev/null", *built])
            return Invocation(go, Role.RUN_PROJECT, _file_in(targets), build=build)
        case "build" | "install" | "vet":
            return Invocation(go, Role.BUILD, _file_in(targets))
        case "test" | "generate":
            return Invocation(go, Role.FIND_FILES, build="go test -run '^$' -exec true ./..." * (verb == "test"))
        case "mod" if targets[:1] == ["init"]:
            return Invocation(go, Role.MAKE_ENVIRONMENT)
        case "get" | "mod":
            return Invocation(go, Role.INSTALL)
        case "version" | "env" | "work" | "fmt" | "clean":
            return Invocation(go, Role.PREPARE)
    return None


def _is_published(target: str) -> bool:
    host, slash, _ = target.partition("/")
    return bool(slash) and "." in host.strip(".") and not target.endswith(".go")


def _requirement(text: str) -> Requirement:
    path, at, version = text.partition("@")
    return Requirement(text, path.removesuffix("/...").lower(), version="" if version == "latest" else at + version)


def _file_in(targets: Sequence[str]) -> str:
    target = posixpath.normpath(targets[0].removesuffix("...")) if targets else "."
    return (
        target
        if target.endswith(".go") and "*" not in target
        else posixpath.normpath(f"{target.removesuffix('*.go') or '.'}/main.go")
    )
