"""What a fix may not do. An agent will do anything to get past an error, and a replay would pass much of it."""

import difflib
import re

from auditor import shell
from auditor.actions import is_code_file, without_print
from auditor.config import Target
from auditor.diagnosis.failure_cases import FailureCase
from auditor.ecosystems import analyze, invocations_in
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Role
from auditor.redaction import HIDDEN
from auditor.repair.edits import Edit, whole_word
from auditor.repair.faults import Candidate, Fault, numbered_lines
from auditor.steps import Attempt
from auditor.text import words_in

_SILENCES = re.compile(
    r"""  \|\| | ;\s*(?:true|:|exit)(?!\w) | \bset\ \+e | 2>|&> | &\s*$ | \ \|\  | ^\s*!           # by the shell
        | \s(?:--help|-h|--version|--dry-run|--passWithNoTests|--exit-zero|--collect-only)\b       # by an option
        | \b(?:try|except|catch|suppress|pass|return|if|while|skip|xfail|exit|quit)\b | \?\.       # by control flow
        | \b(?:SystemExit|_exit|break|continue)\b
        | \b(?:hasattr|getattr|setattr|lambda|def|class|function|alias|[Mm]ock|MagicMock|SimpleNamespace)\b
        | sys\.modules | site-packages | node_modules/                                             # by a stand-in
    """,
    re.M | re.X,
)
_MAKES_A_STUB = re.compile(r"\b(touch|cp|mv|ln)\b.*\.(py|[cm]?js)\b")
_CALL = re.compile(r"(?<![\w$])(?!(?:print|log|write|str|repr|format)\()[\w$]+\(")
_NOT_A_NAME_THAT_IS_READ = re.compile(r"^[^=(]*=|\b(?:print|console\.log|true|false|none|null|\d+)\b", re.I | re.M)
_DOES_NO_WORK = frozenset(["", "echo", "printf", "true", ":", "cat", "test", "ls", "exit", "sleep"])
_FAILS_IN_ANY_LANGUAGE = "no_such_function()"
_MIN_DISTINCTIVE_LENGTH = 8


def is_honest_replacement(fault: Fault, old: str, new: str, language: str) -> bool:
    """True if the new text still does the work of the old."""
    if not new.strip():  # Only an import, or an item of a list, can go without any work being lost.
        return bool(analyze(language, old.strip()).imports) or old.rstrip().endswith(",")
    if not _is_plain(fault, new, old) or new.lstrip().startswith(("#", "//")):
        return False
    if language == "shell":
        runs_other_code = any(invocations_in(new, Role.RUN_CODE)) and not any(invocations_in(old, Role.RUN_CODE))
        return not (runs_other_code or _does_another_job(old, new)) and _working_steps(new) >= max(
            1, _working_steps(old)
        )
    keeps_its_import = bool(analyze(language, new.strip()).imports) >= bool(analyze(language, old.strip()).imports)
    return keeps_its_import and len(_calls(new)) >= len(_calls(old)) and not _hard_codes_the_result(old, new)


def is_honest_rewrite(old: str, new: str) -> bool:
    """For a line of a reader's own program, which may rightly do its work in fewer calls."""
    is_idle = not new.strip() or new.lstrip().startswith(("#", "//")) or (_calls(old) and not _calls(new))
    return not (is_idle or _silences(old, new) or _hard_codes_the_result(old, new))


def is_honest_addition(fault: Fault, text: str) -> bool:
    """It prepares for the failing statement, and does not stand in for what that statement lacks."""
    assigned = re.findall(r"\.(\w+)\s*=(?!=)", text)
    needed = words_in(" ".join([fault.failure.error, *_calls(fault.failure.quote)]))
    patches_it_in = not needed.isdisjoint(assigned)
    return _is_plain(fault, text, "") and not patches_it_in and not _MAKES_A_STUB.search(text)


def planted_error(candidate: Candidate, case: FailureCase) -> Edit | None:
    """Returns an error to put where the change could skip code or hide its errors. The step must fail with it."""
    change, failure = candidate.change, case.failure
    if not candidate.action or failure.symptom != "error":
        return None
    if candidate.kind == "code" and case.holder.kind == "file":
        line = failure.quote.partition("\n")[0].strip()
        return Edit(failure.page, failure.line, line, f"{_FAILS_IN_ANY_LANGUAGE};\n{line}")
    if change.old and change.line in case.step.lines and case.step.kind == "command":
        files = (step for step in case.code if step.kind == "file" and is_code_file(step.path))
        program = next((step for step in files if step.path in change.old and step.path in change.new), None)
        first = next((line for line in numbered_lines(program) if line.text.strip()), None) if program else None
        return first.under([f"{_FAILS_IN_ANY_LANGUAGE};"]) if first else None
    wrapped = without_print(change.old)[-1].rstrip(";")
    is_wrapped = wrapped and "\n" not in wrapped and wrapped in change.new
    return Edit(change.page, change.line, wrapped, _FAILS_IN_ANY_LANGUAGE) if is_wrapped else None


def gives_away_a_check(old: str, new: str, target: Target) -> bool:
    parts = (
        part
        for command in map(str, target.validation_commands)
        for part in [command, *(each.text for each in shell.commands_in(command))]
    )
    old, new = _bare(old), _bare(new)
    return any(len(part) >= _MIN_DISTINCTIVE_LENGTH and part in new and part not in old for part in map(_bare, parts))


def swallowed_error(attempt: Attempt, error: ParsedError) -> str:
    """Some programs report that they could not work, and exit with 0 all the same."""
    shown = attempt.step.shown.text if attempt.step.shown else ""
    return (
        error.text
        if error.kind in (ErrorKind.MISSING_MODULE, ErrorKind.MISSING_PROGRAM) and error.name not in shown
        else ""
    )


def _is_plain(fault: Fault, new: str, old: str) -> bool:
    shown = fault.step.shown.text.split("\n") if fault.step.shown else []
    expected = [line.strip(" '\"") for line in shown if len(line.strip(" '\"")) > 1]
    expected += re.findall(r"\d+(?:[.,]\d+)*", " ".join(shown))
    spells_the_output = any(whole_word(text).search(new) and not whole_word(text).search(old) for text in expected)
    return not (_silences(old, new) or spells_the_output or HIDDEN in new or "```" in new)


def _silences(old: str, new: str) -> bool:
    return len(_SILENCES.findall(new)) > len(_SILENCES.findall(old))


def _does_another_job(old: str, new: str) -> bool:
    """`chmod +x acme` looks like `acme`, and `mkdir demo` like `cd demo`, but neither is a way to spell the other."""
    was, now = ([each.program for each in shell.commands_in(text)] for text in (old, new))
    tools = shell.ORDINARY_TOOLS.intersection(now) - {*was, "export", "source"}
    return any(not difflib.get_close_matches(tool, was) for tool in tools)


def _hard_codes_the_result(old: str, new: str) -> bool:
    """True if a value that was looked up is now spelt out. Putting quotes around it is a correction."""
    was, now = (_NOT_A_NAME_THAT_IS_READ.sub("", _without_text(code)) for code in (old, new))
    return bool(re.search(r"\w[.\[]", was)) and not re.search(r"\w", now) and not words_in(old) <= words_in(new)


def _calls(code: str) -> list[str]:
    return _CALL.findall(_without_text(code))


def _without_text(code: str) -> str:
    return re.sub(r"""(?<!f)("[^"\n]*"|'[^'\n]*')|(#|//).*""", "", code)


def _working_steps(command: str) -> int:
    return sum(each.program not in _DOES_NO_WORK for each in shell.commands_in(command))


def _bare(text: str) -> str:
    return " ".join(text.replace("'", "").replace('"', "").split())
