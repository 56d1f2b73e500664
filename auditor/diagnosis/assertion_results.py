"""Holds a journey to the audit's `[assertions]`. What the reader could not show is unknown, and no failure."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from auditor.config.assertions import Assertions
from auditor.diagnosis.command_patterns import fits, invocations
from auditor.diagnosis.journey_facts import pages_read, start_of, unknowns_of, usage_of
from auditor.journey.agent_events import Answered, Evidence, ToolCalled
from auditor.journey.event import READER, Event, every, first, within
from auditor.journey.run_events import CommandRan, ReaderStopped
from auditor.scorecard import Assertion
from auditor.text import one_line

_FILE_READERS = frozenset({"cat", "head", "tail", "less", "more", "sed", "nl", "bat"})
_SHOWN_WIDTH = 120


def assertions_of(events: Sequence[Event]) -> tuple[Assertion, ...]:
    """None for a reader that never reached its stop: half a journey proves nothing."""
    return tuple(_Witness(events).assertions()) if first(ReaderStopped, events) else ()


def tool_use_of(events: Sequence[Event]) -> dict[str, int]:
    return dict(sorted(Counter(call.tool for call in every(ToolCalled, events) if call.step).items()))


class _Witness:
    def __init__(self, events: Sequence[Event]) -> None:
        self._events, self._unknown = events, unknowns_of(events)
        self._calls = [call for call in every(ToolCalled, events) if call.step]
        self._commands = [ran for ran in within(READER, CommandRan, events) if ran.actor == "reader"]

    def assertions(self) -> Iterator[Assertion]:
        wanted = start_of(self._events).audit.assertions
        for item, result in self._results(wanted):
            question = wanted.questions.get(item) or wanted.questions.get(result.kind, "")
            yield result.model_copy(update={"question": question})

    def _results(self, wanted: Assertions) -> Iterator[tuple[str, Assertion]]:
        """Yields each result, after the item of the table that it is for."""
        usage, pages = usage_of(self._events), [page.url for page in pages_read(self._events)]
        answers = [answered.answer for answered in every(Answered, self._events)][-1:]
        for pattern in wanted.ran:
            yield pattern, self._seen("ran", f"ran `{pattern}`", self._fitting(pattern), "commands")
        for pattern in wanted.never_ran:
            yield pattern, self._never_ran(pattern)
        for page in wanted.read_pages:
            yield page, self._seen("read_pages", f"read the page `{page}`", _ending_in(page, pages), None)
        for file in wanted.read_files:
            yield file, self._seen("read_files", f"read the file `{file}`", _ending_in(file, self._files_read), "tools")
        for tool in wanted.called_tools:
            # Agents put a server's name before those of its tools, each in a way of its own.
            calls = (c.tool for c in self._calls if fnmatchcase(c.tool, tool) or fnmatchcase(c.tool, f"*[_.]{tool}"))
            yield tool, self._seen("called_tools", f"called the tool `{tool}`", calls, "tools")
        for skill in wanted.loaded_skills:
            yield skill, self._seen("loaded_skills", f"loaded the skill `{skill}`", self._loadings(skill), "tools")
        for pattern in wanted.answer_matches:
            matches = (found[0] for answer in answers if (found := re.search(pattern, answer)))
            yield pattern, self._seen("answer_matches", f"gave an answer that matches `{pattern}`", matches, "answer")
        for what, most, used in (
            ("steps", wanted.steps_at_most, usage.steps),
            ("tokens", wanted.tokens_at_most, usage.tokens),
        ):
            if most is not None:
                yield "", self._ceiling(what, most, used)

    def _seen(self, kind: str, description: str, sightings: Iterable[str], needs: Evidence | None) -> Assertion:
        if (sighting := next(iter(sightings), None)) is not None:
            return Assertion(kind=kind, description=description, passed=True, detail=one_line(sighting, _SHOWN_WIDTH))
        if needs in self._unknown:
            return Assertion(kind=kind, description=description, passed=None, detail=f"no record of its {needs}")
        return Assertion(kind=kind, description=description, passed=False, detail="it did not")

    def _never_ran(self, pattern: str) -> Assertion:
        ran = self._seen("never_ran", f"never ran `{pattern}`", self._fitting(pattern), "commands")
        if ran.passed is None:
            return ran
        return ran.model_copy(
            update={"passed": not ran.passed, "detail": f"it ran `{ran.detail}`" if ran.passed else ""}
        )

    def _ceiling(self, what: str, most: int, used: int | None) -> Assertion:
        used = None if "model calls" in self._unknown else used
        return Assertion(
            kind=f"{what}_at_most",
            description=f"used {most:,} {what} at most",
            passed=None if used is None else used <= most,
            detail=f"no record of its {what}" if used is None else f"it used {used:,}",
        )

    def _fitting(self, pattern: str) -> Iterator[str]:
        return (ran.command for ran in self._commands if fits(pattern, ran.command))

    @cached_property
    def _files_read(self) -> list[str]:
        readings = (call for call in self._calls if call.ok and "read" in call.tool.lower())
        by_tool = [str(value) for call in readings for name, value in call.arguments.items() if "path" in name.lower()]
        programs = (words for ran in self._commands if ran.ok for words in invocations(ran.command))
        readers = (words for words in programs if words[0] in _FILE_READERS and not any(">" in word for word in words))
        return [*by_tool, *(word for words in readers for word in words[1:])]

    def _loadings(self, skill: str) -> Iterator[str]:
        """Some agents have a tool for it; the others read the skill's file."""
        for call in self._calls:
            named = [str(value).rpartition(":")[2] for value in call.arguments.values()]
            if call.ok and "skill" in call.tool.lower() and skill in named:
                yield f"{call.tool} {skill}"
        yield from _ending_in(f"{skill}/SKILL.md", self._files_read)


def _ending_in(pattern: str, paths: Iterable[str]) -> Iterator[str]:
    ending = pattern.removeprefix("./").strip("/")
    return (path for path in paths if fnmatchcase(f"/{path.strip('/')}", f"*/{ending}"))
