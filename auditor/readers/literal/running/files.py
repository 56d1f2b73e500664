"""Writes the page's files: whole, added to the end, or merged into JSON."""

import json
import re
import shlex
from typing import Any

from auditor.errors import FileError
from auditor.instruction import Attempt, Instruction
from auditor.readers.literal.running.claims import printing_its_claims
from auditor.readers.literal.running.sources import Sources
from auditor.reasons import Reason, why
from auditor.workspace import Workspace


def write_file(file: Instruction, workspace: Workspace, sources: Sources) -> Attempt:
    try:
        old = "" if file.edit == "replace" else _current_text(file.path, workspace)
        above = f"{old.rstrip()}\n\n" if file.edit == "append" and old else ""
        text = _merged_json(old, file.text) if file.edit == "merge" else above + printing_its_claims(file)
        written = workspace.write(file.path, f"{text}\n")
    except FileError as error:
        return Attempt(instruction=file, outcome="skipped", why=why(Reason.NOT_WRITTEN, error))
    except json.JSONDecodeError:
        problem = f"it is no JSON that we can merge into `{file.path}`"
        return Attempt(instruction=file, outcome="skipped", why=why(Reason.NOT_WRITTEN, problem))
    if text.startswith("#!"):
        workspace.look(f"chmod +x {shlex.quote(written.path)}")
    sources.add(written.path, file, below=above.count("\n"))
    return Attempt(instruction=file, outcome="passed", events=(written.id,))


def _current_text(path: str, workspace: Workspace) -> str:
    try:
        return workspace.read(path)
    except FileError as error:
        if error.problem != "missing":
            raise
        return ""


def _merged_json(old: str, addition: str) -> str:
    addition = re.sub(r"^\s*//.*", "", addition, flags=re.M).strip()
    # Pages often show only the keys to add.
    new = json.loads(f"{{{addition.rstrip(',')}}}" if addition.startswith('"') else addition)
    return json.dumps(_merged(json.loads(old or "{}"), new), indent=2)


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
