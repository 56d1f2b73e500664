"""Works out what an agent's `sed` and the like made of its files, by running each again on a copy."""

import posixpath
import shlex

from auditor.actions import Action, actions_of, is_code_file
from auditor.ecosystems.protocol import Role
from auditor.journey.run_events import FileEdited
from auditor.sandbox.contract import REPOSITORY
from auditor.workspace import Workspace

_EDITORS = ("cat", "echo", "patch", "perl", "printf", "sed")
_COPY = "/tmp/.edited"
_MAX_EDITS = 40
_SECONDS = 10


def record_edited_files(workspace: Workspace) -> None:
    files: dict[str, str] = {}
    edits = 0
    for action in actions_of(workspace.journey.events):
        if action.path:
            files[action.path] = action.text
        for path in _files_edited_by(action, files) if edits < _MAX_EDITS else ():
            edits += 1
            text = _after(action, path, files.get(path, ""), workspace)
            if text and text != files.get(path):
                files[path] = text
                workspace.journey.record(FileEdited(event=action.event, command=action.text, path=path, text=text))


def _files_edited_by(action: Action, files: dict[str, str]) -> list[str]:
    command = action.command
    if command.program not in _EDITORS and not action.has_role(Role.RUN_CODE):
        return []
    paths = [path for path in files if action.edits(posixpath.basename(path))]
    if is_code_file(command.output_file) and not command.appends:
        paths.append(posixpath.normpath(posixpath.join(action.folder, command.output_file)))
    return [path for path in dict.fromkeys(paths) if path.startswith(f"{REPOSITORY}/")]


def _after(action: Action, path: str, before: str, workspace: Workspace) -> str | None:
    file, folder = (shlex.quote(place.replace(REPOSITORY, _COPY, 1)) for place in (path, action.folder))
    edit = shlex.quote(action.text.replace(REPOSITORY, _COPY))
    prepare = f'rm -rf {_COPY} && mkdir -p {folder} "$(dirname {file})" && cat > {file} && cd {folder}'
    script = f"{prepare} && {{ bash -c {edit} >/dev/null 2>&1; cat {file}; }}"
    return workspace.look(script, stdin=before.encode(errors="replace"), timeout=_SECONDS)
