"""Writes a draft as a commented TOML file. Text from the page only ever goes in strings, never in comments."""

import os
import textwrap
from collections.abc import Iterator
from pathlib import Path

import tomli_w

from auditor.config import Audit
from auditor.config.plan_file import FOLDER_KEYS
from auditor.config.suite import MODEL_KEYS
from auditor.config.tables import Target
from auditor.config.validation_commands import ShortCheck, Validation
from auditor.drafting.draft import Draft, Tried

SCHEMA_FILE = "audit.schema.json"

_OPTIONS = {
    "setup_commands": '["pip install pytest"]  # What the page takes for granted. It runs before the reader starts.',
    "env": '{ ACME_REGION = "eu" }',
    "services": '["redis"]  # Servers on localhost: redis, postgres, or { command = "python mock.py", port = 4010 }.',
    "secrets": '["ACME_API_KEY@api.acme.dev"]  # A key of yours, for that host alone. It never enters the sandbox.',
    "network": '"packages"  # public (the default), packages or none.',
    "sandbox_backend": '"docker"  # auto (the default), docker, bubblewrap or hf.',
}
WEAK = (
    "Installing the product is enough to pass these checks. For a real test, ask in the task for a small program, "
    "give its file a name in a criterion, and check what it prints."
)


def render_toml(draft: Draft, audit: Audit, file: Path) -> str:
    """Returns the draft as TOML. `audit` is the one that it was drafted from, and `file` is where it will be saved."""
    if (file.parent / SCHEMA_FILE).is_file():
        schema = f"#:schema ./{SCHEMA_FILE}"
    else:
        schema = f"# For hints in an editor, put `#:schema ./{SCHEMA_FILE}` on this line, and run\n"
        schema += f"# readiness-audit validate --schema > {SCHEMA_FILE}"
    return "\n".join(
        [schema, "", *_target(draft, audit.target, _docs_url(audit, file)), "", *_runtime(audit, file), ""]
    )


def render_task(audit: Audit, file: Path) -> str:
    """Returns a generated audit as TOML. The model that wrote it need not be the one that reads, so it is left out."""
    tables = audit.model_dump(mode="json", exclude_defaults=True, exclude={"runtime": {*MODEL_KEYS, "max_run_seconds"}})
    tables["target"]["docs_url"] = _docs_url(audit, file)
    tables["runtime"] |= _folders(audit, file)
    note = "# Written by a model. The checks fail for a stub, and pass with [reference], which no reader sees."
    return f"{note}\n\n{tomli_w.dumps(tables, multiline_strings=True)}"


def _target(draft: Draft, target: Target, docs_url: str) -> Iterator[str]:
    yield "[target]"
    yield f"name = {_value(draft.name)}"
    yield f"docs_url = {_value(docs_url)}"
    order = target.model_dump(mode="json", include={"then_pages", "in_order", "exclude"}, exclude_defaults=True)
    yield from (f"{key} = {_value(value)}" for key, value in order.items())
    yield "# Other sites whose pages the reader may open."
    yield f"allowed_web_origins = {_value(sorted({*draft.origins, *target.allowed_web_origins}))}"
    yield "\n# The reader is given the task, the criteria and the docs, and nothing else."
    yield f"task = {_value(draft.task)}"
    yield "success_criteria = ["
    yield from (f"    {_value(tried.promise.criterion)}," for tried in draft.kept)
    yield "]"
    yield "\n# One check for each criterion, in the same order. Ask only for what the criteria name."
    if draft.is_weak:
        yield from (f"# {line}" for line in textwrap.wrap(WEAK, 100))
    yield "validation_commands = ["
    for tried in draft.kept:
        yield f"    # {_standing(tried)}"
        yield f"    {_check(tried.promise.check)},"
    yield "]"


def _standing(tried: Tried) -> str:
    if tried.standing == "proven":
        return f"From line {tried.promise.line}. Proven: it fails at first, and passes once the page is followed."
    return f"From line {tried.promise.line}. NOT PROVEN: the page's own steps failed, so it has yet to pass."


def _runtime(audit: Audit, file: Path) -> Iterator[str]:
    chosen = audit.runtime.model_dump(mode="json", exclude_defaults=True)
    yield "[runtime]"
    yield '# reader = "literal"  # Word for word, and free. The default, "agent", is a model and needs HF_TOKEN.'
    for key, example in _OPTIONS.items():
        yield f"{key} = {_value(chosen[key])}" if key in chosen else f"# {key} = {example}"
    if "allowed_hosts" in chosen:
        yield f"allowed_hosts = {_value(chosen['allowed_hosts'])}"
    yield from (f"{key} = {_value(path)}" for key, path in _folders(audit, file).items())


def _folders(audit: Audit, file: Path) -> dict[str, str]:
    paths = {key: path for key in FOLDER_KEYS if (path := getattr(audit.runtime, key))}
    return {key: Path(os.path.relpath(path, file.parent)).as_posix() for key, path in paths.items()}


def _docs_url(audit: Audit, file: Path) -> str:
    given, path = audit.target.docs_url, audit.docs_path(Path())
    if path is None:
        return given
    section = Path(given).name.removeprefix(path.name) if "#" in given else ""
    # The folders are resolved, since `..` starts from where a linked folder really is.
    relative = Path(os.path.relpath(path.parent.resolve() / path.name, file.parent.resolve())).as_posix()
    return ("./" if relative.startswith("~") else "") + relative + section


def _check(check: Validation) -> str:
    return _value(check.model_dump(exclude_none=True) if isinstance(check, ShortCheck) else check)


def _value(value: object) -> str:
    """Formats a TOML value on one line, which the library does not do for lists and tables."""
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{key} = {_value(item)}" for key, item in value.items()) + " }"
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").removesuffix("\n")
