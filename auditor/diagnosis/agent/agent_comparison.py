"""How the agent fared with a step that failed in the replay."""

import difflib
import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from auditor.actions import Action, gist, gists_of, is_code_file
from auditor.diagnosis.agent.copies import Copies
from auditor.diagnosis.agent.stand_ins import is_stubbed
from auditor.diagnosis.agent.subjects import mentions, subjects_of
from auditor.diagnosis.failure_cases import FailureCase
from auditor.ecosystems import install_in
from auditor.ecosystems.parsed_error import complains
from auditor.ecosystems.protocol import Role
from auditor.text import one_line

_RUNS_CODE = (Role.RUN_FILE, Role.RUN_CODE, Role.LOAD_FILE, Role.FIND_FILES, Role.FETCH_AND_RUN)
_A_VARIANT = 0.8


@dataclass(frozen=True)
class AgentComparison:
    case: FailureCase
    actions: Sequence[Action]

    @cached_property
    def copies(self) -> Copies:
        return Copies(self.case, self.actions)

    @cached_property
    def own_failure(self) -> Action | None:
        """Where the agent met the same error."""
        return next(filter(self._shows_the_error, self.actions), None)

    @cached_property
    def successes(self) -> list[Action]:
        """Commands that stand for the step, and that did not end in its error."""
        return [action for action in self.actions if self._stands_for_it(action) and self.worked(action)]

    @cached_property
    def faithful_success(self) -> Action | None:
        """Where the agent ran it just as the page has it, and it surely worked. That clears the page."""
        return next((run for run in self.successes if self._surely_worked(run) and self.is_faithful(run)), None)

    @property
    def is_in_a_file(self) -> bool:
        step, failure = self.case.step, self.case.failure
        return step.implied or not step.line <= failure.line <= step.end_line

    def worked(self, action: Action) -> bool:
        """As far as can be seen."""
        if not action.ran or self._shows_the_error(action):
            return False
        if self.case.failure.symptom == "wrong_output":
            return _prints(action, self.case.failure.quote)
        # A server that stays up has shown something only if the replay's did not.
        stayed_up = action.ran.background and action.ran.exit_code is None
        return action.ran.ok or (stayed_up and any(ran.exit_code for ran in self.case.runs))

    def is_faithful(self, run: Action) -> bool:
        return self._is_as_written(run) and not self._left_the_page_before(run) and not self._has_a_stand_in(run)

    def _is_as_written(self, run: Action) -> bool:
        if self.case.step.kind == "code":
            # A script does not echo values as a session does, so it cannot speak to what they were.
            return self.case.failure.symptom != "wrong_output" and self.copies.has_the_session(run)
        same_command = run.gist in gists_of(self.case.step) or bool(self.copies.renamed_in(run))
        return same_command and self.copies.has_the_files(run)

    def _stands_for_it(self, action: Action) -> bool:
        if {action.gist, gist(replace(action.command, variables=()))} & set(gists_of(self.case.step)[-1:]):
            return True
        is_free_form = self.case.step.kind == "code" or self.is_in_a_file
        return is_free_form and (action.has_role(*_RUNS_CODE) or action.command.program == "bash")

    def _surely_worked(self, run: Action) -> bool:
        """An exit code can be lost in a pipe, a list or the background, and `curl` has none for a server's error."""
        assert run.ran
        step, failure = self.case.step, self.case.failure
        if failure.symptom == "wrong_output":
            return True
        if step.kind == "visit" or step.text.startswith("curl "):
            return bool(step.shown and _prints(run, step.shown.text))
        return run.decides or not (run.hides_output or complains(run.ran.output) or "Traceback" in run.ran.output)

    def _shows_the_error(self, action: Action) -> bool:
        error = self.case.failure.error.strip()
        if self.case.failure.symptom == "wrong_output":
            # What was printed may be a part of what is shown.
            return error not in self.case.failure.quote and _prints(action, error)
        return bool(action.ran and error and error.partition("\n")[0] in action.ran.output)

    def _left_the_page_before(self, run: Action) -> bool:
        """An earlier step may be the wrong one: a pin or a setting that it left out, or a command that it varied."""
        taken = {action.gist for action in self.copies.before(run) if action.is_command}
        given = [command for step in self.copies.replayed[:-1] if not step.implied for command in gists_of(step)]
        asked_for = {wanted for command in taken for wanted in _requirements(command)}
        for command in set(given) - taken:
            if install := install_in(command):
                departs = not asked_for >= {each.text for each in install.requirements if each.version or each.extras}
            else:
                variants = difflib.get_close_matches(command, taken - set(given), n=1, cutoff=_A_VARIANT)
                departs = command.startswith("export ") or (bool(variants) and "venv" not in command)
            if departs:
                return True
        return False

    def _has_a_stand_in(self, run: Action) -> bool:
        """The agent changed the installed product, or supplied code of its own for what the error says is lacking."""
        changes = [action for action in self.copies.before(run) if not action.only_looks]
        if any(action.touches_installed_code for action in changes) or is_stubbed(self.case):
            return True
        examples = {*self.copies.page_files, *self.copies.renamed_in(run).values()}
        if self.case.step.kind == "code":
            examples |= {source.name for source in self.copies.sources_of(run)}
        written = {name for action in changes for name in subjects_of(action) if is_code_file(name)} - examples
        return any(mentions(self.case.failure.error, posixpath.splitext(name)[0]) for name in written)


def _prints(action: Action, text: str) -> bool:
    if not action.ran or not text.strip():
        return False
    return bool(re.search(rf"(?<![\w.]){re.escape(one_line(text))}(?!\.?\w)", one_line(action.ran.output)))


def _requirements(command: str) -> tuple[str, ...]:
    install = install_in(command)
    return tuple(each.text for each in install.requirements) if install else ()
