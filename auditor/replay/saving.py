"""Saves the page's files: whole, added to, with a part replaced, or merged into JSON or a manifest."""

import json
import re
import shlex
import tomllib
from contextlib import suppress
from typing import Any

import tomli_w

from auditor.ecosystems import analyze, compiled_ecosystem_of, ecosystem_of, ecosystem_of_manifest
from auditor.ecosystems.compiled import CompiledEcosystem, rows_of
from auditor.errors import FileError
from auditor.plan.file_changes import inserted, without_gap_lines
from auditor.plan.placeholders import PARTS_LEFT_OUT
from auditor.reasons import Reason, why
from auditor.replay.origins import Origin, Origins, lines_from
from auditor.steps import Attempt, Step
from auditor.workspace import Workspace

_STRING = r'(?P<string>"(?:\\.|[^"\\\n])*")'
_NOT_JSON = re.compile(rf"{_STRING}|//.*")
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[]}}])")

Row = tuple[str, Origin | None]


class _DoesNotFitError(Exception):
    pass


class _NoPlaceError(Exception):
    """The lines that a block shows around its change are not in the file."""


def save_file(file: Step, workspace: Workspace, origins: Origins) -> Attempt:
    path = workspace.resolve(file.path)
    try:
        rows = _rows_after(file, path, workspace, origins)
        written = workspace.write(path, _text_of(rows))
    except _NoPlaceError:
        return Attempt(step=file, outcome="skipped", why=PARTS_LEFT_OUT)
    except (FileError, _DoesNotFitError) as error:
        return Attempt(step=file, outcome="skipped", why=why(Reason.NOT_WRITTEN, error))
    if file.text.startswith("#!"):
        workspace.look(f"chmod +x {shlex.quote(path)}")
    origins.record(path, [origin for _, origin in rows])
    return Attempt(step=file, outcome="passed", events=(written.id,))


def _rows_after(file: Step, path: str, workspace: Workspace, origins: Origins) -> list[Row]:
    toolchain, own = compiled_ecosystem_of(file.language), [None, *lines_from(file)]
    saved = toolchain.as_saved(file.text, by_itself=file.scratch) if toolchain else rows_of(file.text)
    new = [(text, own[line]) for text, line in saved]
    if file.edit == "replace" and not file.replacing:
        return new
    old = _current_text(path, workspace).rstrip("\n")
    if file.edit == "merge" and (toolchain := ecosystem_of_manifest(path)):
        return _merged_manifest(old, file, toolchain)
    if file.edit == "merge":
        return [(text, None) for text in _merged_json(old, file).split("\n")]
    texts, known = old.split("\n") if old else [], origins.lines_of(path)
    rows = list(zip(texts, known if len(known) == len(texts) else [None] * len(texts), strict=True))
    if file.edit == "append" and path.endswith(".toml") and (merged := _merged_toml(old, file.text)):
        return [(text, None) for text in merged.splitlines()]
    if file.edit == "insert":
        return _with_insertions(rows, new, file)
    if file.replacing:
        first, last = _span_holding(file, old)
        return [*rows[: first - 1], *new, *rows[last:]]
    return _updated(rows, new, file, old) if file.edit == "update" else [*rows, *([("", None)] if rows else []), *new]


def _with_insertions(rows: list[Row], new: list[Row], file: Step) -> list[Row]:
    merged = inserted(rows, new)
    if not merged or (ecosystem_of(file.language) and not analyze(file.language, _text_of(merged)).is_valid):
        raise _NoPlaceError
    return merged


def _text_of(rows: list[Row]) -> str:
    return "".join(f"{text}\n" for text, _ in rows)


def _updated(rows: list[Row], new: list[Row], file: Step, old: str) -> list[Row]:
    """Takes out the definitions that the block gives again, and puts it in before the program starts."""
    statements = analyze(file.language, old).statements
    given = {
        name
        for each in analyze(file.language, file.text).statements
        if each.kind == "definition"
        for name in each.defines
    }
    outdated = [each for each in statements if each.kind == "definition" and each.defines & given]
    starts = [each.first for each in statements if each.kind == "entry_point" or each.never_ends]
    at = min([each.first for each in outdated] or starts or [len(rows) + 1])
    kept = [
        (number, row)
        for number, row in enumerate(rows, 1)
        if not any(each.first <= number <= each.last for each in outdated)
    ]
    return [*(row for number, row in kept if number < at), *new, *(row for number, row in kept if number >= at)]


def _span_holding(file: Step, old: str) -> tuple[int, int]:
    line = next((number for number, text in enumerate(old.split("\n"), 1) if file.replacing in text), None)
    if line is None:
        raise _DoesNotFitError(f"`{file.path}` has no line with `{file.replacing}`")
    statements = analyze(file.language, old).statements
    return next(((each.first, each.last) for each in statements if each.first <= line <= each.last), (line, line))


def _current_text(path: str, workspace: Workspace) -> str:
    try:
        return workspace.read(path)
    except FileError as error:
        if error.problem != "missing":
            raise
        return ""


def _merged_manifest(old: str, file: Step, toolchain: CompiledEcosystem) -> list[Row]:
    """The file is written anew, so a row comes from the block's line that has the same key."""
    try:
        texts = toolchain.merged_manifest(old, file.text).rstrip("\n").split("\n")
    except (ValueError, TypeError):
        raise _DoesNotFitError(f"it is no TOML that we can merge into `{file.path}`") from None
    own = dict(zip(map(_key_of, file.text.split("\n")), lines_from(file), strict=True))
    return [(text, own.get(_key_of(text)) if text else None) for text in texts]


def _key_of(line: str) -> str:
    """`a = 1` and `[table.a]` both give `a`."""
    return line.partition("=")[0].strip(" []").rpartition(".")[2]


def _merged_json(old: str, file: Step) -> str:
    addition = _NOT_JSON.sub(lambda found: found["string"] or "", without_gap_lines(file.text))
    addition = _LAST_COMMA.sub(lambda found: found["string"] or "", addition).strip()
    try:
        # Pages often show only the keys to add.
        new = json.loads(f"{{{addition.rstrip(',')}}}" if addition.startswith('"') else addition)
        return json.dumps(_merged(json.loads(old or "{}"), new), indent=2)
    except json.JSONDecodeError:
        raise _DoesNotFitError(f"it is no JSON that we can merge into `{file.path}`") from None


def _merged_toml(old: str, addition: str) -> str:
    """Returns nothing if the addition can simply go at the end, or is no TOML."""
    with suppress(tomllib.TOMLDecodeError):
        tomllib.loads(f"{old}\n{addition}")
        return ""
    with suppress(tomllib.TOMLDecodeError):
        return tomli_w.dumps(_merged(tomllib.loads(old), tomllib.loads(addition)))
    return ""


def _merged(old: Any, new: Any) -> Any:
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new
