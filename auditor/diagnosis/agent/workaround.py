"""What the agent changed to get past a failure."""

import difflib
import re
from dataclasses import replace
from typing import Literal, NamedTuple

from auditor import shell
from auditor.diagnosis.agent.actions import Action, gist, gists_of, lines_of, plain, relative
from auditor.diagnosis.agent.agent_comparison import AgentComparison
from auditor.diagnosis.agent.copies import Copies, holds, without_print

_ALIKE = 0.6
_MAX_ADDED_LINES = 3
_SED_SUBSTITUTION = re.compile(r"\d*s(?P<mark>[/|#@,])(?P<old>.+?)(?P=mark)(?P<new>.*?)(?P=mark)(?P<every>g?)")
_SED_INSERTION = re.compile(r"\d+[ia][\\ ]*(?P<line>.+)")


class Workaround(NamedTuple):
    how: Literal["replace", "add", "run"]
    """Write `text` in place of the failing statement, write it above, or run it."""
    text: str
    events: tuple[int, ...]


def workaround_in(comparison: AgentComparison) -> Workaround | None:
    """Only what the agent went on to run with success."""
    for run in comparison.successes:
        if not comparison.is_faithful(run) and (change := _change_behind(run, comparison.copies)):
            return change
    return _similar_command(comparison)


def _change_behind(run: Action, copies: Copies) -> Workaround | None:
    failure = copies.case.failure
    quote = failure.quote.strip()
    for source in copies.sources_of(run):
        events = tuple(dict.fromkeys([source.event, run.event]))
        if source.is_command and source is not run:
            edit = relative(plain(source.command))
            return _made_by_sed(edit, quote, events) or Workaround("run", edit, events)
        if failure.symptom == "wrong_output" or not source.is_code:
            continue  # The quote is no statement, or this is no program.
        if holds(source.code, quote):
            added = copies.added_to(source.code)
            if 0 < len(added) <= _MAX_ADDED_LINES and not any(
                line.startswith("try") or "suppress" in line for line in added
            ):
                return Workaround("add", "\n".join(added), events)
        elif replacement := _nearest_statement(quote, source.code, copies.page_lines):
            return Workaround("replace", replacement, events)
    return None


def _made_by_sed(command: str, quote: str, events: tuple[int, ...]) -> Workaround | None:
    """Only where the script means the same as plain text: a pattern stays the command that it was."""
    program, *scripts = shell.first_command(command).words or [""]
    for script in scripts if program == "sed" else []:
        if insertion := _SED_INSERTION.fullmatch(script):
            return Workaround("add", insertion["line"], events)
        if substitution := _SED_SUBSTITUTION.fullmatch(script):
            old, new = (re.sub(r"\\([^\w()])", r"\1", text) for text in substitution.group("old", "new"))
            if old == "^" and new.endswith(r"\n"):
                return Workaround("add", new.removesuffix(r"\n").replace(r"\n", "\n"), events)
            if old in quote and not re.search(r"[&\\]", new):
                return Workaround("replace", quote.replace(old, new, -1 if substitution["every"] else 1), events)
    return None


def _nearest_statement(quote: str, source: str, page_lines: set[str]) -> str:
    """As many lines of the agent's as the failing statement has, that resemble it and are not the page's."""
    lines, length = source.split("\n"), quote.count("\n") + 1
    windows = ("\n".join(lines[start : start + length]).strip() for start in range(len(lines)))
    if "print(" not in quote:
        windows = (without_print(window) for window in windows)
    novel = [window for window in windows if not page_lines.issuperset(lines_of(window))]
    return next(iter(difflib.get_close_matches(quote, novel, n=1, cutoff=_ALIKE)), "")


def _similar_command(comparison: AgentComparison) -> Workaround | None:
    step = comparison.case.step
    if step.kind != "command" or comparison.is_in_a_file or comparison.faithful_success:
        return None
    known = {command for step in comparison.copies.replayed for command in gists_of(step)}
    spellings: dict[str, Action] = {}
    for action in comparison.actions:
        if (
            comparison.worked(action)
            and not action.only_looks
            and gist(replace(action.command, variables=())) not in known
        ):
            # Spelt in full as well, since a typo such as a missing `-m pip` is invisible in the short form.
            spellings |= dict.fromkeys([plain(action.command), action.gist], action)
    for nearest in difflib.get_close_matches(step.text, spellings, n=1, cutoff=_ALIKE):
        return Workaround("replace", relative(plain(spellings[nearest].command)), (spellings[nearest].event,))
    return None
