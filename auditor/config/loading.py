"""Reads a TOML file into an audit or its arms, or says in one message what is wrong with it."""

import difflib
import re
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from auditor.config.additions import confine_checkout, read_additions
from auditor.config.command_lint import faults_in_checks, faults_in_runtime, host_bash
from auditor.config.plan_entry import PlanEntry, name_entry
from auditor.config.plan_file import PlanFile
from auditor.config.readers import fitted_to
from auditor.config.suite import Arm, SuiteTables, Variant, reader_label
from auditor.config.syntax import parse_toml
from auditor.config.tables import Audit, Runtime, Target
from auditor.config.validation_commands import FORM_TAGS
from auditor.errors import UsageError

T = TypeVar("T", bound=BaseModel)

_EXPECTED_TYPES = {
    "tuple_type": 'expected a list, such as ["one", "two"]',
    "string_type": "expected text in quotes",
    "int_type": "expected a whole number, without quotes",
    "float_type": "expected a number, without quotes",
    "string_too_short": "is empty",
    "model_type": "expected a table",
    "dict_type": "expected a table",
    "missing": "is missing",
}
_HOMES: dict[type[BaseModel], dict[str, type[BaseModel]]] = {
    Audit: {"target": Target, "runtime": Runtime},
    SuiteTables: {"variants.runtime": Runtime},
}


def load_audit(file: Path, **runtime_overrides: object) -> Audit:
    """Loads the file's first arm, which with no `[matrix]` is the audit as written."""
    return load_arms(file, **runtime_overrides)[0].audit


def load_arms(file: Path, **runtime_overrides: object) -> list[Arm]:
    """Loads every arm of the file. Overrides replace keys of `[runtime]` in each; None leaves a key as it is."""
    tables = read_tables(file)
    try:
        return parse_arms(tables, file.parent, **runtime_overrides)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None


def parse_arms(tables: Mapping[str, Any], base: Path, /, **runtime_overrides: object) -> list[Arm]:
    """Validates a whole file's tables and returns its arms. Paths are relative to `base`."""
    tables = with_plan(dict(tables), base)
    suite = _validated(SuiteTables, {key: tables.pop(key) for key in SuiteTables.model_fields if key in tables})
    arms: dict[tuple[str, str], Arm] = {}
    for point, variant in suite.combinations():
        arm = _arm(tables, point, variant, runtime_overrides)
        require_task(arm.audit)
        require_docs(arm.audit, base)
        confine_checkout(arm.audit.runtime, base)
        read_additions(arm.audit.runtime, base)
        # The literal reader has no model, so it is run once however many the matrix names.
        arms.setdefault((arm.reader, arm.variant), arm)
    if all(arm.obstacle for arm in arms.values()):
        raise UsageError(f"runtime: {arm.obstacle}")
    return list(arms.values())


def load_plan(file: Path) -> PlanFile:
    tables = read_tables(file)
    if tables.get("version") != 1:
        is_newer = isinstance(tables.get("version"), int) and tables["version"] > 1
        problem = "is from a newer readiness-audit" if is_newer else "is no plan: it lacks `version = 1`"
        raise UsageError(f"{file} {problem}")
    for number, entry in enumerate(tables["blocks"] if isinstance(tables.get("blocks"), list) else [], 1):
        try:
            _validated(PlanEntry, entry)
        except UsageError as error:
            words = entry.get("containing") if isinstance(entry, dict) else None
            raise UsageError(f"{file}: {name_entry(number, words)}: {error}") from None
    try:
        return _validated(PlanFile, tables)
    except UsageError as error:
        raise UsageError(f"{file}: {error}") from None


def with_plan(tables: dict[str, Any], base: Path) -> dict[str, Any]:
    """Reads the file that `target.plan` names into the audit's own tables."""
    match tables:
        case {"target": {"plan": str(name)} as target} if _has_the_right_shapes(target, tables.get("runtime", {})):
            plan = load_plan(base / name)
            tables = plan.added_to(tables, Path(name).parent)
            if plan.is_a_site((base / name).parent):  # Most of its entries are for other pages, and are not lost.
                del tables["target"]["plan"]
    return tables


def _has_the_right_shapes(target: Mapping[str, Any], runtime: object) -> bool:
    """True if a plan can be merged into these tables. If not, validation will explain what is wrong."""
    lists = (target.get(key, []) for key in ("blocks", "allowed_web_origins"))
    return isinstance(runtime, dict) and all(isinstance(each, list) for each in lists)


def audit_files(paths: Iterable[Path]) -> list[Path]:
    """Returns the audit files that the paths name, sorted and without duplicates. A folder stands for those in it."""
    files: dict[Path, Path] = {}
    for path in paths:
        found = [file for file in path.glob("*.[Tt][Oo][Mm][Ll]") if _is_an_audit(file)] if path.is_dir() else [path]
        if not found:
            raise UsageError(f"{path}: the folder holds no audit's TOML file")
        files |= {file.resolve(): file for file in found}
    return [files[place] for place in sorted(files)]


def read_tables(file: Path) -> dict[str, Any]:
    try:
        return parse_toml(file.read_text(encoding="utf-8"))
    except OSError as error:
        raise UsageError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UsageError(f"{file}: not UTF-8 text; save it as UTF-8") from None
    except UsageError as error:
        advice = "" if file.suffix.lower() == ".toml" else ". For a page, use `readiness-audit check` or `init`"
        raise UsageError(f"{file}: {error}{advice}") from None


def parse_audit(tables: Mapping[str, Any], /, **runtime_overrides: object) -> Audit:
    overrides = {key: value for key, value in runtime_overrides.items() if value is not None}
    if isinstance(runtime := tables.get("runtime", {}), dict):
        tables = {**tables, "runtime": runtime | overrides}
    audit = _validated(Audit, tables)
    for fault in chain(faults_in_checks(audit.target, host_bash), faults_in_runtime(audit.runtime, host_bash)):
        raise UsageError(fault)
    return audit


def parse_runtime(keys: Mapping[str, Any]) -> Runtime:
    try:
        return _validated(Runtime, keys)
    except UsageError as error:
        raise UsageError(f"runtime.{error}" if str(error).partition(":")[0] in keys else str(error)) from None


def require_task(audit: Audit) -> None:
    if not audit.target.task.strip():
        raise UsageError("target.task: is missing; say what the reader should get done")
    if audit.is_check:
        raise UsageError(
            "target.validation_commands: is missing, and only a passing command shows that the task was done. "
            "To try a page without any, use `readiness-audit check PAGE` or `run PAGE`"
        )


def require_docs(audit: Audit, base: Path) -> None:
    path = audit.docs_path(base)
    if path and not path.exists():
        raise UsageError(f"target.docs_url: there is no file or folder {path}; a web address starts with https://")


def _is_an_audit(file: Path) -> bool:
    """True if the file shows any sign of being an audit, so that a broken one is reported but pyproject.toml is not."""
    try:
        tables = read_tables(file)
    except UsageError:
        return True
    return b"docs_url" in file.read_bytes() or any(name in tables for name in ("runtime", "matrix", "variants"))


def _arm(
    tables: Mapping[str, Any], point: Mapping[str, Any], variant: Variant | None, overrides: Mapping[str, object]
) -> Arm:
    chosen = {key: value for key, value in overrides.items() if value is not None}
    audit, obstacle = _with_keys(tables, point, chosen, written_in="matrix")
    reader = reader_label(audit.runtime, point)
    if not variant or variant.is_baseline:
        return Arm(reader, variant.name if variant else "", audit, obstacle=obstacle)
    target = tables["target"] | {"docs_url": variant.docs_url or audit.target.docs_url}
    if variant.keys.get("no_docs"):  # Mark the arm, so that its score is never mistaken for that of the docs.
        target["name"] = f"{audit.target.name} (no docs)"
    try:
        varied, obstacle = _with_keys(
            {**tables, "target": target}, {**point, **variant.keys}, chosen, written_in="runtime"
        )
    except UsageError as error:
        raise UsageError(f"variant {variant.name}: {error}") from None
    return Arm(reader_label(varied.runtime, point), variant.name, varied, baseline=reader, obstacle=obstacle)


def _with_keys(
    tables: Mapping[str, Any], keys: Mapping[str, Any], overrides: Mapping[str, object], *, written_in: str
) -> tuple[Audit, str]:
    """Applies an arm's keys and overrides. Returns the audit, and the reason why it cannot run or ""."""
    changes, written, obstacle = {**keys, **overrides}, tables.get("runtime", {}), ""
    if "reader" in changes and isinstance(written, dict):
        changes, obstacle = fitted_to(changes["reader"], written | changes)
        tables = {**tables, "runtime": {}}
    try:
        return parse_audit(tables, **changes), obstacle
    except UsageError as error:
        if any(re.match(rf"runtime\.{re.escape(key)}\b", str(error)) for key in keys.keys() - overrides):
            raise UsageError(written_in + str(error).removeprefix("runtime")) from None
        raise


def _validated(top: type[T], tables: Mapping[str, Any]) -> T:
    try:
        return top.model_validate(tables)
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
        raise UsageError(_explain(first, top)) from None


def _explain(problem: ErrorDetails, top: type[BaseModel]) -> str:
    path = [part for part in problem["loc"] if part not in ("[key]", *FORM_TAGS)]
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path).removeprefix(".")
    if problem["type"] == "extra_forbidden":
        return f"{key}: unknown key; {_advice(path, top)}"
    message = problem["msg"].removeprefix("Value error, ").replace("Input should be", "expected")
    return f"{key}: {_EXPECTED_TYPES.get(problem['type'], message)}".removeprefix(": ")


def _advice(path: list[int | str], top: type[BaseModel]) -> str:
    *parents, unknown = (part for part in path if isinstance(part, str))
    for home, table in _HOMES.get(top, {}).items():
        if unknown in table.model_fields:
            return f"it belongs under [{home}]"
    known = [
        *_table_at(parents, top).model_fields,
        *(SuiteTables.model_fields if top in _HOMES and not parents else []),
    ]
    if unknown in known:
        return "a suite is run with `readiness-audit run`"
    nearest = difflib.get_close_matches(unknown.lower(), known, n=1, cutoff=0.5)
    return f"did you mean {nearest[0]}?" if nearest else f"the keys here are {', '.join(known)}"


def _table_at(names: list[str], top: type[BaseModel]) -> type[BaseModel]:
    table: Any = top
    for name in names:
        if name not in table.model_fields:  # The user chose this name, as for an MCP server.
            continue
        table = table.model_fields[name].annotation
        table = get_args(table)[1] if get_origin(table) is dict else table
        while get_args(table):
            table = get_args(table)[0]
    return table  # type: ignore[no-any-return]
