"""A notebook is edited as the lines of its cells, and the changes are then written into its JSON."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby, takewhile

from auditor.docs.parsing.builder import Includer
from auditor.docs.parsing.lines import LINE_BREAK
from auditor.docs.parsing.notebook_json import StoredSource, stored_sources
from auditor.page import Page
from auditor.repair.edits import Row

_BETWEEN_STRINGS = re.compile(r'(?:\r?\n)?[ \t]*"\Z')
_MAX_INDENT = 200


def rows_of_cells(page: Page) -> tuple[Row, ...]:
    texts = page.source.split("\n")
    return tuple(Row(line, texts[line - 1], block=at) for at, cell in enumerate(page.cells) for line in cell.lines)


def page_from_rows(page: Page, rows: Sequence[Row] | None, include: Includer | None) -> Page:
    """Its lines are numbered as the changed rows are. With none, they stay as they were."""
    from auditor.docs.parsing.notebook import page_of_cells

    if rows is None:
        return page_of_cells(page.source, page.cells, page.url, include)
    cells, line = [], 1
    for at, own in groupby(rows, key=lambda row: row.block):
        origins = tuple(row.origin for row in own)
        cells.append(page.cells[at].model_copy(update={"line": line, "file_lines": origins}))
        line += len(origins)
    return page_of_cells("".join(f"{row.text}\n" for row in rows), cells, page.url, include)


def edited_file(file: str, page: Page, rows: Sequence[Row]) -> str:
    """Changes only the characters that differ, so that the file's layout and its escapes stay as they are."""
    sources, old_rows = stored_sources(file), rows_of_cells(page)
    for at, cell in reversed(list(enumerate(page.cells))):
        old, new = ([row.text for row in each if row.block == at] for each in (old_rows, rows))
        if old != new:
            stored = sources[cell.number - 1]
            offsets = stored.offsets(file)
            spelt = [(start, end, _spelt(text, stored, file)) for start, end, text in _changes(stored.text, old, new)]
            for start, end, text in reversed(spelt):
                file = file[: offsets[start]] + text + file[offsets[end] :]
    return file


def _changes(source: str, old: list[str], new: list[str]) -> Iterator[tuple[int, int, str]]:
    """Yields each span of the source that changes, and its new text. `old` are the lines of the source."""
    ending = "\r\n" if "\r\n" in source else "\n"
    # As if the last line had an ending too.
    starts = [0, *(found.end() for found in LINE_BREAK.finditer(source + ending))]
    for tag, first, last, new_first, new_last in difflib.SequenceMatcher(None, old, new, False).get_opcodes():
        if tag == "equal":
            continue
        start, end, text = starts[first], starts[last], "".join(line + ending for line in new[new_first:new_last])
        if last == len(old):
            if start > len(source):
                start, text = len(source), ending + text
            elif first and not text:
                start -= 2 if source.endswith("\r\n", 0, start) else 1
            end, text = len(source), text.removesuffix(ending)
        same_start = _shared_start(source[start:end], text)
        same_end = _shared_start(source[start + same_start : end][::-1], text[same_start:][::-1])
        yield start + same_start, end - same_end, text[same_start : len(text) - same_end]


def _shared_start(one: str, other: str) -> int:
    return len(list(takewhile(bool, map(str.__eq__, one, other))))


def _spelt(text: str, stored: StoredSource, file: str) -> str:
    """Writes text as the inside of a JSON string. In a list of lines, each new line gets a string of its own."""
    last = stored.literals[-1].start
    opening = _BETWEEN_STRINGS.findall(file[max(0, last - _MAX_INDENT) : last])[0]
    line_break = f'\\n",{opening}' if stored.is_list else "\\n"
    return line_break.join(json.dumps(line, ensure_ascii=file.isascii())[1:-1] for line in text.split("\n"))
