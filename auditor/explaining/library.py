"""The read-only tools over stored runs, and the check that a citation leads somewhere."""

import re
from collections.abc import Iterator, Sequence

from auditor.excerpts import excerpt
from auditor.explaining.explain_calls import ReadRecord, SearchRecords
from auditor.explaining.stored_runs import Lines, StoredRun
from auditor.explanation import Citation
from auditor.readers.agent.calls import MalformedCallError
from auditor.readers.docs_tools import Outcome
from auditor.text import one_line, some_of

_PLACE = re.compile(r"(?P<path>.+):(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?")
_ROOM = 16_000
_ROOM_FOR_ONE_OF_MANY = 900
_MAX_HITS = 40
_QUOTED_LENGTH = 200


class Library:
    def __init__(self, runs: Sequence[StoredRun]) -> None:
        self.runs = {run.name: run for run in runs}

    def find(self, path: str) -> tuple[StoredRun, str]:
        """Returns the run of a path, and the file's name within it."""
        name, _, file = path.strip().partition("/")
        if not (run := self.runs.get(name)):
            raise MalformedCallError(f"A path starts with the name of a run: {some_of(list(self.runs))}.")
        if file not in run.files:
            raise MalformedCallError(f"There is no {path}. In {name}/ are: {some_of(list(run.files), 60)}.")
        return run, file

    def cite(self, place: str) -> Citation:
        """Raises `MalformedCallError` unless something stands there."""
        if not (found := _PLACE.fullmatch(place := place.strip())):
            raise MalformedCallError(f"{place!r} is no citation. Write PATH:NUMBER.")
        lines, first = self._lines(found["path"]), int(found["first"])
        last = int(found["last"] or first)
        text = one_line(" ".join(text for number, text in lines.items() if first <= number <= last), _QUOTED_LENGTH)
        if not (text and first in lines and last in lines):
            raise MalformedCallError(f"Nothing stands at {place}.")
        return Citation(place=place, text=text)

    def read(self, call: ReadRecord) -> Outcome:
        last = call.last or float("inf")
        wanted = [each for each in sorted(self._lines(call.path).items()) if call.first <= each[0] <= last]
        shown: list[str] = []
        for number, text in wanted:
            if sum(map(len, shown)) > _ROOM:
                return Outcome(True, "\n".join([*shown, f"[Continues: first={number}]"]))
            shown.append(f"{number}| {excerpt(text, _ROOM if len(wanted) == 1 else _ROOM_FOR_ONE_OF_MANY)}")
        return Outcome(bool(shown), "\n".join(shown) or "Nothing stands there.")

    def search(self, call: SearchRecords) -> Outcome:
        hits = list(self._hits(call))
        more = [f"[{len(hits) - _MAX_HITS} more. Narrow it with `within`.]"] if len(hits) > _MAX_HITS else []
        return Outcome(True, "\n".join([*hits[:_MAX_HITS], *more]) or "Nothing was found.")

    def _hits(self, call: SearchRecords) -> Iterator[str]:
        wanted = re.compile(rf".{{0,80}}{re.escape(call.text)}.{{0,120}}", re.IGNORECASE)
        for run in self.runs.values():
            for path, lines in ((f"{run.name}/{file}", lines) for file, lines in run.files.items()):
                for number, text in lines.items() if call.within in path else ():
                    if call.text.lower() in text.lower() and (found := wanted.search(text)):
                        yield f"{path}:{number}| {one_line(found[0])}"

    def _lines(self, path: str) -> Lines:
        run, file = self.find(path)
        return run.files[file]
