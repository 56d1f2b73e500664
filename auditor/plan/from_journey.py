"""Plan entries from an agent's journey: what it did to follow the pages, where the rules did not know how.

Only its commands, files and their results are read. What it changed to get round a fault is left out.
"""

import posixpath
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile

from auditor import shell
from auditor.actions import Action, gist, gists_of, line_gist, lines_of, plain, relative, without_print
from auditor.config.plan_entry import PlanEntry
from auditor.ecosystems import (
    ECOSYSTEMS,
    KNOWN_PROGRAMS,
    analyze,
    compiled_ecosystem_of,
    ecosystem_of,
    language_of_file,
    parse_error,
)
from auditor.ecosystems.parsed_error import ErrorKind, complains
from auditor.ecosystems.protocol import Role
from auditor.page import Code, Page
from auditor.plan.alignment import align, is_closer_to_another, likeness, replaced_parts
from auditor.plan.entries import Place, Pointers, places_in
from auditor.plan.main_path import users_of
from auditor.plan.placeholders import gap_in_command, placeholder_in_text
from auditor.plan.transcripts import without_prompt
from auditor.reasons import Guess, Reason
from auditor.redaction import HIDDEN
from auditor.sandbox.contract import REPOSITORY
from auditor.steps import Attempt, Line, Step
from auditor.text import LOCAL_URL, words_in

Said = dict[str, object]

_PASSED_OVER = (
    Reason.ASIDE,
    Reason.OTHER_TAB,
    Reason.CONTRIBUTORS,
    Reason.OTHER_VERSION,
    Reason.MENTIONED,
    Reason.TROUBLESHOOTING,
)
_RUNS_ONLY_AS_A_FILE = (Reason.LANGUAGE, Reason.NEEDS_BUILD, Reason.NEEDS_ARGUMENTS, Reason.NEVER_ENDS)
_SENDS_DATA = frozenset(["-d", "-F", "-X", "-u", "--data", "--json", "--request"])
_ONLY_CHECKS = frozenset(["-c", "--check", "py_compile", "compileall"])
_SAME_COMMAND = 0.5
_LINES_FOR_A_CHANGE = 8
_MIN_WORD_LENGTH = 3


def entries_from_journey(
    pages: Sequence[Page], steps: Sequence[Step], attempts: Sequence[Attempt], actions: Sequence[Action]
) -> list[PlanEntry]:
    """`steps` are all that the rules made of the pages, and `attempts` how those went that were replayed."""
    pointers, merged = Pointers(pages), defaultdict[tuple[str, int, int], Said](dict)
    for place, said in _Reading(pages, steps, attempts, actions).entries():
        if HIDDEN not in str(said):
            merged[place] |= said
    pointed = ((pointers.to(*place), said) for place, said in merged.items())
    return [PlanEntry.model_validate(pointer | said) for pointer, said in pointed if pointer and said]


def entries_for_disputes(
    pages: Sequence[Page], attempts: Sequence[Attempt], disputed: Iterable[tuple[str, int]]
) -> list[PlanEntry]:
    """Has output compared, and strictly, at each page and line where the agent has reported it as wrong."""
    passed = [each.step for each in attempts if each.outcome == "passed" and each.step.shown]
    steps = (
        step for page, line in disputed for step in passed if step.page == page and step.line <= line <= step.last_line
    )
    pointers = (Pointers(pages).to(step.page, step.line, step.end_line) for step in steps)
    return [PlanEntry.model_validate(pointer | {"compare": True}) for pointer in pointers if pointer]


def command_of(action: Action) -> str:
    """Returns it as a page would give it."""
    return relative(plain(shell.first_command(action.edited_by) if action.edited_by else action.command), action.folder)


class _Reading:
    def __init__(
        self, pages: Sequence[Page], steps: Sequence[Step], attempts: Sequence[Attempt], actions: Sequence[Action]
    ) -> None:
        self._places, self._steps, self._actions = places_in(pages), steps, actions
        self._source = "\n".join(page.source for page in pages)
        self._attempts = {attempt.step.id: attempt for attempt in attempts}
        self._commands = [action for action in actions if action.is_command and not action.is_code]
        self._taken = {action.gist for action in actions if action.is_command}
        self._planned = {command for step in steps if not step.skip for command in gists_of(step)}

    def entries(self) -> Iterator[tuple[tuple[str, int, int], Said]]:
        files: dict[Action, list[Place]] = defaultdict(list)
        for place in self._places:
            steps, span = self._steps_in(place), (place.source, place.lines[0].number, place.lines[-1].number)
            if any(step.skip and step.skip.reason is Reason.OWNER_SKIP for step in steps):
                continue
            copy = None
            if not isinstance(place.part, Code):
                yield from (((place.source, line, line), said) for line, said in self._of_paragraph(place, steps))
            elif said := self._of_commands(place, steps):
                yield span, said
            elif all(step.kind != "command" or step.implied for step in steps) and (copy := self._copy_of(place)):
                yield span, self._of_code(steps, copy)
                files[copy].append(place)
            yield span, self._of_gaps(steps) | self._of_server(steps, copy) if isinstance(place.part, Code) else {}
        for file, places in files.items():
            for place, said in self._of_file(file, places):
                yield (place.source, place.lines[0].number, place.lines[-1].number), said

    def _steps_in(self, place: Place) -> list[Step]:
        numbers = {place.part.line} if isinstance(place.part, Code) else {line.number for line in place.lines}
        return [step for step in self._steps if step.shown_on == place.page and step.block in numbers]

    def _reason(self, step: Step) -> Reason | None:
        attempt = self._attempts.get(step.id)
        why = attempt.why if attempt and attempt.outcome == "skipped" else step.skip
        return why.reason if why else None

    def _of_paragraph(self, place: Place, steps: Sequence[Step]) -> Iterator[tuple[int, Said]]:
        """Yields the commands that a sentence spells out, and the edits that it asks for."""
        for step in steps:
            if step.kind == "words" and (edit := self._edit_asked_by(step)):
                yield step.line, {"run": edit}
        for number, text in place.lines:
            for span in (each.removeprefix("$ ") for each in text.split("`")[1::2] if " " in each):
                wanted = {gist(command) for command in shell.commands_in(span)}
                does_something = any(each.gist in wanted and not each.only_looks for each in self._commands)
                if does_something and wanted <= self._taken - self._planned:
                    is_a_step = any(step.line == number and step.text == span for step in steps)
                    yield number, {"follow": True} if is_a_step else {"run": span}

    def _of_commands(self, place: Place, steps: Sequence[Step]) -> Said:
        commands = [step for step in steps if step.kind == "command" and not step.implied]
        texts = [step.text for step in commands] if steps else [without_prompt(line.text) for line in place.lines]
        wanted = {gist(command) for text in texts for command in shell.commands_in(text)}
        said: Said = {}
        if wanted and wanted <= self._taken and not wanted <= self._planned:
            is_passed_over = any(self._reason(step) in _PASSED_OVER for step in commands)
            said |= {"follow": True} if is_passed_over else {} if steps else {"language": "shell"}
        fill: dict[str, str] = {}
        for step in commands:
            if self._reason(step) is Reason.PLACEHOLDER:
                fill |= self._placeholders_filled_in(step)
            fed = [action for action in self._commands if action.typed and action.gist in gists_of(step)]
            if fed and self._reason(step) is Reason.NEEDS_INPUT:
                said["answers"] = fed[-1].typed
        return said | ({"fill": fill} if fill else {})

    def _placeholders_filled_in(self, step: Step) -> dict[str, str]:
        program = shell.first_command(step.text).program
        runs = [
            command_of(action)
            for action in self._commands
            if action.command.program == program and not action.failed and REPOSITORY not in action.command.words
        ]
        nearest = max(runs, key=lambda text: likeness(step.text, text), default="")
        if likeness(step.text, nearest) < _SAME_COMMAND:
            return {}
        detail = step.skip.detail if step.skip else ""
        return replaced_parts(
            shell.parse(step.text).code, nearest, lambda part: detail in part or gap_in_command(f"x {part}")
        )

    def _copy_of(self, place: Place) -> Action | None:
        """Returns the first of the agent's programs and files that has the most of the block."""
        blocks = [other.lines for other in self._places if isinstance(other.part, Code)]
        alignments = {each: align(place.lines, each.code) for each in self._actions if each.path or each.is_code}
        copies = [each for each, alignment in alignments.items() if alignment.is_copy]
        copies = [each for each in copies if not is_closer_to_another(place.lines, each.code, blocks)]
        return max(copies, key=lambda each: alignments[each].share, default=None)

    def _of_code(self, steps: Sequence[Step], copy: Action) -> Said:
        said: Said = {}
        reasons = {self._reason(step) for step in steps}
        is_taken_for_a_fragment = len(steps) == 1 and Reason.FRAGMENT in reasons and self._is_whole(steps[0], copy)
        lines = [line for step in steps if not step.implied for line in step.numbered_lines]
        alignment = align(lines, copy.code)
        # A note often repeats an example with one line changed.
        is_taken = not any(hunk.old for hunk in alignment.hunks) or len(alignment.hunks) * _LINES_FOR_A_CHANGE < len(
            lines
        )
        if (reasons.intersection(_PASSED_OVER) and is_taken) or is_taken_for_a_fragment:
            said["follow"] = True
        fill: dict[str, str] = {}
        for step in steps:
            if step.placeholder or self._reason(step) is Reason.PLACEHOLDER:
                for old, new, _ in alignment.hunks:
                    fill |= (
                        replaced_parts(old[0].text, new[0], placeholder_in_text) if len(old) == len(new) == 1 else {}
                    )
        run = self._run_of(copy)
        if Reason.NEEDS_INPUT in reasons and run and run.typed:
            said["answers"] = run.typed
        return said | ({"fill": fill} if fill else {})

    def _is_whole(self, step: Step, copy: Action) -> bool:
        """Dots that the agent left in a valid program, and ran, are no gap."""
        if compiled_ecosystem_of(step.language):
            return False  # No entry makes a program of it.
        info, keeps_them = analyze(step.language, step.text), copy.code.count("...") >= step.text.count("...")
        return "..." not in step.text or bool(keeps_them and info.is_valid and info.stands_alone and self._run_of(copy))

    def _of_file(self, copy: Action, places: Sequence[Place]) -> Iterator[tuple[Place, Said]]:
        """Yields the agent's name for the blocks that it saved together, and its command, where a replay needs them."""
        places = _parts_of(copy, [place for place in places if not _is_a_session(place)])
        steps = [step for place in places for step in self._steps_in(place) if not step.implied]
        if not copy.path or not places:
            return
        run = self._run_of(copy)
        named = [step for step in steps if step.path and not step.scratch and step.guess is not Guess.FILE_NAME]
        # With a tool that the page never names, it is the agent's own way of running it.
        is_the_pages_way = run and (
            run.gist.partition(" ")[0] in (each.runtime for each in ECOSYSTEMS)
            or run.has_role(Role.RUN_FILE)
            or (
                run.command.name in words_in(self._source)
                and (run.invocation or run.command.name not in KNOWN_PROGRAMS)
            )
        )
        own_run = run if run and is_the_pages_way and run.gist not in self._planned and not _is_plain_run(run) else None
        if named:
            is_unused = not any(not user.implied for user in users_of(self._steps.index(named[-1]), self._steps))
            if own_run and is_unused and posixpath.basename(named[-1].path) == copy.name:
                yield (
                    next(place for place in places if named[-1] in self._steps_in(place)),
                    _as_an_entry(own_run),
                )
            return
        needs_a_file = any(self._reason(step) in _RUNS_ONLY_AS_A_FILE for step in steps)
        if not (needs_a_file or own_run or self._is_missed(copy) or not steps):
            return
        path = posixpath.relpath(copy.path, (run or copy).folder)
        name = _name_that_suits(copy, run)
        path = path.removesuffix(copy.name) + name
        for place in places if not path.startswith("..") else ():
            edit = "update" if ecosystem_of(language_of_file(path)) else "append"
            yield place, {"file": path} | ({} if place is places[0] else {"edit": edit})
        if run and run.gist not in self._planned and not path.startswith(".."):
            yield (
                places[-1],
                _as_an_entry(run) | {"run": command_of(run).replace(copy.name, name)} | self._request_after(run),
            )

    def _is_missed(self, copy: Action) -> bool:
        """True if a step failed for want of the file."""
        stem = copy.name.partition(".")[0]
        failures = (attempt.failure for attempt in self._attempts.values() if attempt.failure)
        errors = (parse_error(failure.error) for failure in failures)
        missing = (error.name for error in errors if error.kind in (ErrorKind.MISSING_FILE, ErrorKind.MISSING_MODULE))
        return any(stem in name.replace("/", ".").split(".") for name in missing)

    def _run_of(self, copy: Action) -> Action | None:
        """Returns the command that ran the file: the last that worked, since the agent's first tries may be wrong."""
        stem = copy.name.partition(".")[0]
        later = [action for action in self._actions[self._actions.index(copy) :] if action in self._commands]
        later = [
            each
            for each in later
            if each.command.program not in shell.ORDINARY_TOOLS and not each.only_looks and not each.install
        ]
        # A variable of the agent's shell would be empty in a replay.
        runs = [action for action in later if stem and stem in words_in(action.text) and "$" not in action.command.bare]
        runs = runs or [action for action in later if action.has_role(Role.FIND_FILES) and copy.is_code]
        runs = [run for run in runs if not self._dodges_the_program(run, copy, runs)]
        crashed_in_it = [run for run in runs if run.ran and copy.name in run.ran.stderr]
        return next(iter([run for run in reversed(runs) if not run.failed] or crashed_in_it), None)

    def _dodges_the_program(self, run: Action, copy: Action, runs: Sequence[Action]) -> bool:
        """True if it only checks the file, or gets round a failure of its plain run by options of the agent's own."""
        words = run.command.words
        options = list(takewhile(lambda word: posixpath.basename(word) != copy.name, words[1:]))
        plain_run = gist(shell.first_command(f"{run.command.name} {copy.name}"))
        has_failed = any(each.failed and each.gist == plain_run for each in runs) or any(
            each.failure and each.step.implied and plain_run in gists_of(each.step) for each in self._attempts.values()
        )
        is_told = any(len(word) >= _MIN_WORD_LENGTH and word in self._source for word in options)
        is_own = has_failed and not is_told and run.gist.partition(copy.name)[0] != plain_run.partition(copy.name)[0]
        return run.gist not in self._planned and (is_own or not _ONLY_CHECKS.isdisjoint(options))

    def _of_gaps(self, steps: Sequence[Step]) -> Said:
        """Returns the agent's edit of a file of which the page shows only a part."""
        parts = (step for step in steps if step.kind == "file" and self._reason(step) is Reason.FRAGMENT)
        edit = next(filter(None, map(self._edit_asked_by, parts)), "")
        return {"run": edit} if edit else {}

    def _edit_asked_by(self, step: Step) -> str:
        """Returns a command that edits a file, and that brings in a word of the step's."""
        asked = {word for word in words_in(step.text) if len(word) >= _MIN_WORD_LENGTH}
        texts: dict[str, str] = {}
        for action in self._actions:
            name, before = action.name or posixpath.basename(step.path), texts.get(action.path, "")
            texts[action.path] = action.text if action.path else ""
            is_its_file = name == posixpath.basename(step.path) if step.path else bool(name)
            brings_one_in = asked & words_in(action.text) - words_in(before) - words_in(step.path)
            is_another_block = bool(action.command.here_document) and any(
                lines_of(other.text) == lines_of(action.command.here_document or "")
                for other in self._steps
                if not other.skip
            )
            if step.kind == "words" and action.edited_by and _changes_more(before, action.text, words_in(step.text)):
                continue
            if is_its_file and brings_one_in and not is_another_block and (action.edited_by or action.edits(name)):
                return command_of(action)
        return ""

    def _of_server(self, steps: Sequence[Step], copy: Action | None) -> Said:
        """Returns a request that the agent made of the server which this block starts."""
        for step in steps:
            attempt = self._attempts.get(step.id)
            starts = [self._run_of(copy)] if copy else [each for each in self._commands if each.gist in gists_of(step)]
            if attempt and attempt.urls and (start := next(filter(None, starts), None)):
                following = self._steps[self._steps.index(step) + 1 :]
                return self._request_after(start, list(takewhile(lambda each: LOCAL_URL.search(each.text), following)))
        return {}

    def _request_after(self, start: Action, planned: Sequence[Step] = ()) -> Said:
        """Returns an address that the agent asked for and the page's code spells out, best one that failed."""
        visited = {url["path"] or "/" for step in planned for url in LOCAL_URL.finditer(step.text)}
        found = []
        for action in self._commands[self._commands.index(start) :]:
            is_a_get = action.command.program == "curl" and _SENDS_DATA.isdisjoint(action.command.words)
            url = LOCAL_URL.search(action.text) if is_a_get else None
            if not url or (path := url["path"] or "/") in visited:
                continue
            has_failed = bool(action.ran and complains(action.ran.output))
            # Every server is asked for its root, but only one that is meant to speak HTTP has to answer.
            if has_failed if path == "/" else any(quote + path + quote in self._source for quote in "'\""):
                found.append((has_failed, f"http://localhost:{url['port']}{path}"))
        return {"url": max(found)[1]} if found else {}


def _as_an_entry(run: Action) -> Said:
    is_left_running = "timeout" in run.command.launchers or bool(run.ran and run.ran.exit_code is None)
    return {"run": command_of(run), "answers": run.typed, "server": is_left_running}


def _changes_more(before: str, after: str, asked: set[str]) -> bool:
    """True if an edit also rewrites a line in a way that has nothing to do with what was asked."""
    lines = [Line(*each) for each in enumerate(before.split("\n"))]
    hunks = (hunk for hunk in align(lines, after).hunks if len(hunk.old) == len(hunk.new) == 1)
    pairs = [(words_in(old[0].text), words_in(new[0])) for old, new, _ in hunks]
    return len(pairs) > 1 and any(asked.isdisjoint(old ^ new) for old, new in pairs)


def _name_that_suits(copy: Action, run: Action | None) -> str:
    """A name that the agent chose is not the page's fault, if the runtime refuses the code under it."""
    error = parse_error(run.ran.output) if run and run.ran else None
    ecosystem = ecosystem_of(language_of_file(copy.name))
    is_refused = ecosystem and error and error.kind is ErrorKind.MODULE_SYSTEM
    return ecosystem.scratch_name(copy.name.partition(".")[0], copy.code) if ecosystem and is_refused else copy.name


def _is_plain_run(run: Action) -> bool:
    """True for a file that is given to its interpreter with no arguments, which the rules would do unasked."""
    return bool(run.file_run) and len(shlex.split(run.gist)) <= 2 and not run.typed


def _is_a_session(place: Place) -> bool:
    lines = [line.text for line in place.lines]
    is_a_cell = isinstance(place.part, Code) and bool(place.part.cell)
    return is_a_cell or any(ecosystem.read_session(lines) for ecosystem in ECOSYSTEMS)


def _parts_of(copy: Action, places: Sequence[Place]) -> list[Place]:
    """Returns the blocks that make up a file. Each of its lines comes from one block, the largest that has it."""
    left = {line_gist(form) for text in copy.code.split("\n") for form in without_print(text)}
    kept: list[Place] = []
    for place in sorted(places, key=lambda place: -len(left.intersection(lines_of(place.part.text)))):
        lines = set(lines_of(place.part.text))
        if not kept or 2 * len(lines & left) > len(lines):
            kept.append(place)
            left -= lines
    return [place for place in places if place in kept]
