"""Prints which checks of a draft were kept, and what to do next."""

import os
import shlex
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from auditor.config import Audit
from auditor.config.values import is_url
from auditor.drafting.draft import Draft, Standing, Tried
from auditor.drafting.toml import WEAK
from auditor.ecosystems import parse_error
from auditor.steps import Failure
from auditor.text import count, one_line, printable

_STANDINGS: dict[Standing, tuple[str, str, str]] = {
    "proven": ("Proven", "green", ""),
    "awaits_fix": ("Not proven", "yellow", "It cannot pass until the page's own steps do"),
    "passes_untouched": ("Left out", "dim", "It passes before anything is done, so it would earn nothing"),
    "fails_after": ("Left out", "dim", "It fails after the page has been followed to its end"),
    "runs_nothing": ("Left out", "dim", "With no check that runs an example, it would pass on code that never ran"),
}
_MAX_REASON_LENGTH = 160


def show_draft(out: Console, draft: Draft) -> None:
    out.print()
    for failure in draft.failures:
        out.print(Text(failure_line(failure), "red"))
    for tried in (*draft.kept, *draft.dropped):
        _show_check(out, tried)
    if any(tried.standing == "proven" for tried in draft.kept):
        out.print(Text("A proven check fails in an untouched sandbox, and passes once the page is followed.", "dim"))
    if draft.kept and draft.is_weak:
        out.print(Text(WEAK, "yellow"))


def show_next_step(out: Console, draft: Draft, audit: Audit, file: Path) -> None:
    out.print()
    if draft.kept:
        out.print(Text(f"Wrote {one_line(str(file))}, with {count(len(draft.kept), 'check')}."))
        advice = "To see whose fault each failure is" if draft.failures else "To try it, with no model and no cost"
        command = ["run", str(file), "--reader", "literal"]
    else:
        out.print(Text(f"No audit was written. {_why_nothing(draft)}"))
        advice, command = "To test the page without an audit", _check_command(audit)
    out.print(Text(f"{advice}:"))
    out.print(Text(f"  readiness-audit {printable(shlex.join(command))}", "bold"), soft_wrap=True)


def failure_line(failure: Failure) -> str:
    place = f"Line {failure.line} of {one_line(failure.page)}"
    if failure.symptom == "wrong_output":
        return f"{place} shows output that differs from the real one."
    return f"{place} failed: {_last_line(failure.error)}"


def _last_line(output: str) -> str:
    return one_line(output.strip().rpartition("\n")[2], _MAX_REASON_LENGTH)


def _show_check(out: Console, tried: Tried) -> None:
    label, style, reason = _STANDINGS[tried.standing]
    out.print(Text.assemble((f"{label}: ", style), one_line(tried.promise.criterion)))
    if reason:
        seen = _last_line(parse_error(tried.output).text)
        out.print(Padding.indent(Text(f"{reason}: {seen}" if seen else f"{reason}.", "dim"), 2))


def _why_nothing(draft: Draft) -> str:
    if not draft.ran:
        return "The page has no command or example that could be run."
    if draft.failures:
        return "Following the page fails before it makes anything to check. Mend it, and run init again."
    if any(tried.standing == "runs_nothing" for tried in draft.dropped):
        return (
            "No check could be made that runs an example. Have the page name a file, and show the command that runs it."
        )
    return (
        "Following the page leaves nothing new to check. Have it name a file to save an example in, "
        "or give it the install step that --setup stands in for."
    )


def _check_command(audit: Audit) -> list[str]:
    runtime, chosen = audit.runtime, audit.runtime.model_fields_set
    options = [
        *(("--setup", command) for command in runtime.setup_commands),
        *(("--env", f"{name}={value}") for name, value in runtime.env.items()),
        *(("--service", service.as_option) for service in runtime.services),
        *(("--secret", name) for name in runtime.secrets),
        *(("--allow-host", host) for host in runtime.allowed_hosts),
        *((f"--{key}", getattr(runtime, key)) for key in ("template", "checkout") if key in chosen),
        *([("--network", runtime.network)] if "network" in chosen else []),
        *([("--sandbox", runtime.sandbox_backend)] if "sandbox_backend" in chosen else []),
    ]
    target = audit.target
    options += [("--exclude", pattern) for pattern in target.exclude]
    later = (
        link if is_url(link) else os.path.normpath(Path(target.docs_url).parent / link) for link in target.then_pages
    )
    return [
        "check",
        target.docs_url,
        *later,
        *["--in-order"] * target.in_order,
        *(word for option in options for word in option),
    ]
