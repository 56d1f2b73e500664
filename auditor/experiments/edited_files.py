"""Works out what an agent's `sed` and the like made of its files, by running each again on copies."""

import posixpath
import shlex

from auditor.actions import Action, actions_of, is_code_file
from auditor.ecosystems.protocol import Role
from auditor.errors import FileError
from auditor.journey.run_events import FileEdited
from auditor.sandbox.contract import REPOSITORY
from auditor.workspace import Workspace

_EDITORS = ("cat", "cp", "echo", "mv", "patch", "perl", "printf", "sed")
_COPIES = "/tmp/.edited"
_MAX_EDITS = 40
_SECONDS = 10


def record_edited_files(workspace: Workspace) -> None:
    files: dict[str, str] = {}
    edits = 0
    for action in actions_of(workspace.journey.events):
        if action.path:
            files[action.path] = action.text
        for path in _files_written_by(action, files) if edits < _MAX_EDITS else ():
            edits += 1
            named = {
                name: text for name, text in files.items() if name == path or action.names(posixpath.basename(name))
            }
            text = _text_after(action, path, named, f"{_COPIES}/{edits}", workspace)
            if text and text != files.get(path):
                files[path] = text
                workspace.journey.record(FileEdited(event=action.event, command=action.text, path=path, text=text))


def _files_written_by(action: Action, files: dict[str, str]) -> list[str]:
    command = action.command
    if command.program not in _EDITORS and not action.has_role(Role.RUN_CODE):
        return []
    paths = [path for path in files if action.edits(posixpath.basename(path))]
    target = command.words[-1] if command.program in ("cp", "mv") else "" if command.appends else command.output_file
    if is_code_file(target):
        paths.append(posixpath.normpath(posixpath.join(action.folder, target)))
    return [path for path in dict.fromkeys(paths) if path.startswith(f"{REPOSITORY}/")]


def _text_after(action: Action, path: str, files: dict[str, str], top: str, workspace: Workspace) -> str | None:
    """`top` stands in for the repository."""
    try:
        for name in (name for name in files if name.startswith(f"{REPOSITORY}/")):
            workspace.sandbox.write(name.replace(REPOSITORY, top, 1), files[name].encode(errors="replace"))
    except FileError:
        return None
    file, folder = (shlex.quote(place.replace(REPOSITORY, top, 1)) for place in (path, action.folder))
    edit = shlex.quote(action.text.replace(REPOSITORY, top))
    script = (
        f'mkdir -p {folder} "$(dirname {file})" && cd {folder} && {{ bash -c {edit} >/dev/null 2>&1; cat {file}; }}'
    )
    return workspace.look(script, timeout=_SECONDS)
