"""Finds the block that each entry of a plan points at, and has it obey. Comments in a page are entries too."""

import re
from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from auditor.config.plan_entry import PlanEntry, name_entry
from auditor.errors import UsageError
from auditor.page import Code, Page, Prose
from auditor.plan.blocks import Block, sentence_block, with_headings
from auditor.plan.languages import is_known_language, language_named
from auditor.reasons import Reason, why
from auditor.redaction import HIDDEN
from auditor.steps import AcceptedFault, Line, Step

_COMMENT = re.compile(r"""\s*readiness-audit:?\s+(?:skip\b|file[\s=:]+["']?(?P<file>[^"'\n]*[^"'\s]))""", re.I)
_WORD = re.compile(r"\w+")
_MIN_WORDS_TO_LOSE_ONE = 3
_MAX_POINTER_LENGTH = 60
_LIKE_A_FIXED_LINE = 0.5


class Place(NamedTuple):
    """A code block or a paragraph."""

    page: str
    headings: tuple[str, ...]
    part: Code | Prose

    @property
    def source(self) -> str:
        return self.part.source if isinstance(self.part, Code) else self.page

    @property
    def lines(self) -> list[Line]:
        texts = self.part.text.split("\n")
        numbers = self.part.lines if isinstance(self.part, Code) else range(self.part.line, self.part.line + len(texts))
        return list(map(Line, numbers, texts))

    @property
    def section(self) -> str:
        return self.headings[-1] if self.headings else ""


class Match(NamedTuple):
    entry: PlanEntry
    place: Place
    line: int
    is_loose: bool = False

    @property
    def lines(self) -> list[int]:
        """Its line, and the others in the block that have the same words."""
        alike = (number for number, text in self.place.lines if self.entry.containing in text)
        return sorted({self.line, *alike})

    def is_about(self, block: Block) -> bool:
        if isinstance(self.place.part, Code):
            return block.code is self.place.part
        return block.page == self.place.page and block.code.line == self.line


def match_entries(entries: Sequence[PlanEntry], pages: Sequence[Page], *, strict: bool) -> list[Match]:
    places = places_in(pages) if entries else []
    matches = []
    for number, entry in enumerate(entries, 1):
        if entry.language and not is_known_language(entry.language):
            raise UsageError(f"{name_entry(number, entry.containing)}: `{entry.language}` is no language that we know")
        found = _exact_matches(entry, places) or (_loose_matches(entry, places) if strict else [])
        if strict and len(found) != 1 and not (found and not found[0].is_loose):
            problem = "fits several blocks loosely, and none exactly" if found else "has lost its block"
            raise UsageError(f"{name_entry(number, entry.containing)} {problem}; correct or remove it")
        matches += found
    return matches


def apply_entries(blocks: list[Block], matches: Sequence[Match]) -> list[Block]:
    """Has blocks obey before the rules look at them, and adds the commands that sentences mean."""
    for block in blocks:
        for comment in filter(None, map(_COMMENT.match, block.comments)):
            if comment["file"]:
                block.path = comment["file"]
            else:
                block.set_aside(why(Reason.OWNER_SKIP, "a comment in the page"))
        for match in matches:
            if match.is_about(block):
                _obey(block, match)
    revised = list(blocks)
    for entry, place, line, _ in matches:
        if entry.run and isinstance(place.part, Prose):
            meant = sentence_block(entry.run, line, place.part, place.page, place.headings, "shell")
            earlier = (
                block for block in revised if (block.page, block.code.line) == (place.page, line) and block.is_forced
            )
            meant.lines = [
                *(each for block in earlier if block not in blocks for each in block.lines),
                *(Line(line, text) for text in entry.run.split("\n")),
            ]
            meant.told, meant.is_forced = entry, True
            revised = [block for block in revised if (block.page, block.code.line) != (place.page, line)]
            later = (at for at, block in enumerate(revised) if block.page == place.page and block.code.line > line)
            own = [at + 1 for at, block in enumerate(revised) if block.page == place.page]
            revised.insert(next(later, own[-1] if own else len(revised)), meant)
    return revised


def apply_to_sentences(blocks: list[Block], matches: Sequence[Match]) -> list[Block]:
    """Does the same for edits and addresses, which are found after the rules."""
    revised = []
    for block in blocks:
        about_it = [match for match in matches if block.language in ("words", "visit") and _is_in(block, match.place)]
        for match in about_it:
            _obey(block, match)
        if not any(match.entry.run for match in about_it):
            revised.append(block)
    return revised


def with_chosen_main_path(steps: list[Step], matches: Sequence[Match]) -> list[Step]:
    for entry, place, line, _ in matches:
        block = (place.page, place.part.line if isinstance(place.part, Code) else line)
        if entry.main_path is not None:
            steps = [step.but(main_path=entry.main_path) if step.block_id == block else step for step in steps]
    return steps


def accepted_faults(matches: Sequence[Match]) -> tuple[AcceptedFault, ...]:
    accepting = ((match, match.entry.accepted) for match in matches if match.entry.accepted)
    return tuple(
        AcceptedFault(page=match.place.source, lines=tuple(match.lines), error=error) for match, error in accepting
    )


def moved_entries(
    entries: Sequence[PlanEntry], old: Sequence[Page], new: Sequence[Page], origin: Callable[[str, int], int]
) -> list[PlanEntry]:
    """Points entries at the same lines of edited pages. `origin` gives the old number of a new line."""
    pointers, moved = Pointers(new), []
    lines = {
        (place.source, origin(place.source, line.number)): line.number
        for place in (places_in(new) if entries else ())
        for line in place.lines
    }
    for entry in entries:
        said = entry.model_dump(include=entry.said)
        places = (
            (each.place.source, each.line)
            for each in match_entries([entry], old, strict=False) or _loose_matches(entry, places_in(old))
        )
        found = (pointers.to(source, lines[source, line]) for source, line in places if (source, line) in lines)
        moved += [PlanEntry.model_validate(pointer | said) for pointer in found if pointer] or [entry]
    return moved


class Pointers:
    """Makes the keys by which an entry points at a line, with the fewest that single it out."""

    def __init__(self, pages: Sequence[Page], *, names_pages: bool = False) -> None:
        """`names_pages` is for one page of a plan that has others."""
        self._places, self._has_several = places_in(pages), names_pages or len(pages) > 1
        self._by_line = {(place.source, line.number): place for place in reversed(self._places) for line in place.lines}

    def is_whole_block(self, step: Step) -> bool:
        place = self._by_line.get((step.page, step.line))
        return not place or all(step.line <= number <= step.last_line for number, text in place.lines if text.strip())

    def to(self, source: str, line: int, last: int = 0) -> dict[str, object]:
        """Takes the most telling of the lines up to `last`. Returns nothing if no block has them."""
        place = self._by_line.get((source, line))
        texts = [text.strip() for number, text in place.lines if line <= number <= max(last, line)] if place else []
        if not place or not any(texts):
            return {}
        text = next((text for text in texts if len(_WORD.findall(text)) >= _MIN_WORDS_TO_LOSE_ONE), max(texts, key=len))
        # A stored page has its sample keys blanked, and the real one does not.
        words = max(text.removeprefix("$ ").removeprefix(">>> ").split(HIDDEN), key=len).strip() or text
        keys: dict[str, object] = {"containing": words[:_MAX_POINTER_LENGTH].rstrip()}
        keys |= {"section": place.section} if place.section else {}
        keys |= {"page": place.page} if self._has_several else {}
        alike = [match.place for match in _exact_matches(PlanEntry.model_validate(keys | {"skip": True}), self._places)]
        return keys | ({"occurrence": alike.index(place) + 1} if len(alike) > 1 and place in alike else {})


def places_in(pages: Sequence[Page]) -> list[Place]:
    parts = ((page.url, headings, part) for page in pages for headings, part in with_headings(page))
    places = (Place(url, headings, part) for url, headings, part in parts if isinstance(part, Code | Prose))
    return [place for place in places if place.lines]


def _candidates(entry: PlanEntry, places: list[Place]) -> list[Place]:
    return [place for place in places if not entry.page or f"/{place.page}".endswith(f"/{entry.page.lstrip('./')}")]


def _exact_matches(entry: PlanEntry, places: list[Place]) -> list[Match]:
    """Code comes before prose, and the entry's own section before the others."""
    wanted = re.compile(r"\s+".join(map(re.escape, entry.containing.split())))
    hits = ((place, wanted.search(place.part.text)) for place in _candidates(entry, places))
    found = [
        Match(entry, place, place.lines[place.part.text.count("\n", 0, hit.start())].number)
        for place, hit in hits
        if hit
    ]
    found = [match for match in found if match.place.section == entry.section] or found
    found = [match for match in found if isinstance(match.place.part, Code)] or found
    return found[entry.occurrence - 1 : entry.occurrence] if entry.occurrence else found


def _loose_matches(entry: PlanEntry, places: list[Place]) -> list[Match]:
    """Finds the lines most like the entry's words. Fixing an accepted fault may change more than one of them."""
    wanted, found = _WORD.findall(entry.containing), []
    only_accepts = entry.said == {"accepted"}
    for place in (place for place in _candidates(entry, places) if entry.section in (None, place.section)):
        # A line with the very words is another occurrence than the entry's.
        for number, text in (line for line in place.lines if entry.containing not in line.text):
            likeness = SequenceMatcher(None, entry.containing, text.strip()[: 2 * _MAX_POINTER_LENGTH]).ratio()
            lacks_one = len(wanted) >= _MIN_WORDS_TO_LOSE_ONE and _shared(wanted, text) >= len(wanted) - 1
            if lacks_one or (only_accepts and likeness >= _LIKE_A_FIXED_LINE):
                found.append((likeness, Match(entry, place, number, is_loose=True)))
    best = max((likeness for likeness, _ in found), default=0)
    return [match for likeness, match in found if likeness == best][: 1 if only_accepts else None]


def _shared(wanted: list[str], text: str) -> int:
    return sum(part.size for part in SequenceMatcher(None, wanted, _WORD.findall(text), False).get_matching_blocks())


def _is_in(block: Block, place: Place) -> bool:
    return (
        isinstance(place.part, Prose)
        and block.page == place.page
        and any(line.number == block.code.line for line in place.lines)
    )


def _obey(block: Block, match: Match) -> None:
    entry = match.entry
    if entry.skip:
        reason = why(Reason.OWNER_SKIP, "the plan" if entry.skip is True else f"the plan ({entry.skip})")
        if entry.only_line:
            block.split_at.update(match.lines)
            block.skip_at |= dict.fromkeys(match.lines, reason)
        else:
            block.skip = reason
        return
    said = entry.model_dump(exclude_defaults=True)
    keys = {key: getattr(entry, key) for key in said}
    if block.told and block.told.before and entry.before:
        keys["before"] = f"{block.told.before}\n{entry.before}"
    block.told = block.told.model_copy(update=keys) if block.told else entry
    if entry.follow or entry.server or entry.file:
        block.skip, block.guess, block.is_forced = None, None, True
    block.path = entry.file or block.path
    block.language = language_named(entry.language) if entry.language else block.language
    if entry.accepted or entry.fails:
        block.split_at.update(match.lines)
        block.fails_at.update(match.lines if entry.fails else ())
    if entry.compare is not None:
        block.compare_at |= dict.fromkeys(match.lines, entry.compare)
    given = [Line(block.lines[0].number, text) for text in entry.given.split("\n")] if entry.given else []
    block.lines = [*given, *_filled(block.lines, entry)]
    if block.entries:
        block.entries = [*filter(None, [given]), *(list(_filled(lines, entry)) for lines in block.entries)]


def _filled(lines: list[Line], entry: PlanEntry) -> Iterator[Line]:
    for number, text in lines:
        for placeholder, value in entry.fill.items():
            text = text.replace(placeholder, value)
        yield from (Line(number, row) for row in text.split("\n"))
