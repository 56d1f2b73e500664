"""Decides whether a generated task is kept, by running its checks against nothing, against stubs and its reference."""

import shlex
from collections.abc import Iterator, Mapping, Sequence

from auditor.config import Target
from auditor.config.reference import Reference
from auditor.ecosystems import ecosystem_of, language_of_file
from auditor.excerpts import excerpt
from auditor.experiments.checks import run_check
from auditor.journey.run_events import CommandRan
from auditor.sandbox.contract import REPOSITORY
from auditor.workspace import Workspace, Workspaces

REFERENCE, STUBS = "reference", "stubs"
_SHOWN_OUTPUT = 1500


def faults_of(target: Target, reference: Reference, workspaces: Workspaces) -> Iterator[str]:
    """Yields why the task cannot be kept. Take only the first: each fault spares the experiments after it."""
    checks = target.short_checks
    if not any(stub_of(path, text, "") for path, text in reference.files.items()):
        yield "None of its files is a program in shell, Python, JavaScript, TypeScript, Go or Rust."
    with workspaces.open(STUBS) as workspace:
        for check in (check for check in checks if run_check(check, workspace).passed):
            yield f"The check `{check.run}` passes in an untouched sandbox."
        outputs = list(dict.fromkeys(check.equals or "" for check in checks))
        for words in dict.fromkeys([*outputs, "\n".join(outputs), "\n".join(reversed(outputs))]):
            stubs = {path: stub_of(path, text, words) or text for path, text in reference.files.items()}
            _solve(stubs, reference.commands, workspace)
            if all(run_check(check, workspace).passed for check in checks):
                yield f"A stub that only prints {words!r} passes every check. Add checks with other inputs and outputs."
    with workspaces.open(REFERENCE) as workspace:
        if failed := _solve(reference.files, reference.commands, workspace):
            yield f"In a clean sandbox, `{failed.command}` failed:\n{excerpt(failed.output, _SHOWN_OUTPUT)}"
        # A reader tries its program before the checks do, so they must not depend on being first.
        for when in ("", " when it is run a second time"):
            for check in checks:
                if not (result := run_check(check, workspace)).passed:
                    yield f"The reference fails `{check.run}`{when}. {excerpt(result.output, _SHOWN_OUTPUT)}"


def _solve(files: Mapping[str, str], commands: Sequence[str], workspace: Workspace) -> CommandRan | None:
    """Writes the files and runs the commands. Returns the first that fails."""
    for path, text in files.items():
        workspace.write(f"{REPOSITORY}/{path}", text)
    workspace.run(f"cd {REPOSITORY}")
    return next((ran for ran in map(workspace.run, commands) if not ran.ok), None)


def stub_of(path: str, source: str, words: str) -> str:
    """A stub keeps the program's text, so that a check which only searches that does not tell them apart."""
    shebang = source[: source.find("\n") + 1] if source.startswith("#!") else ""
    source = source.removeprefix(shebang)
    if path.endswith((".sh", ".bash")):
        return f"{shebang}printf '%s\\n' {shlex.quote(words)}; exit\n{source}"
    ecosystem = ecosystem_of(language_of_file(path))
    return shebang + ecosystem.stub(source, words) if ecosystem else ""
