"""Jupyter notebooks.

A page's text is that of its cells, without the JSON. Each line keeps its number in the file, unless the file puts
several on one line. Those are numbered on, and `Cell.file_lines` leads back.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import nbformat

from auditor.docs import page_limits
from auditor.docs.parsing.builder import Includer, PageBuilder
from auditor.docs.parsing.lines import LINE_BREAK, Line
from auditor.docs.parsing.markdown import parse_markdown
from auditor.docs.parsing.notebook_json import StoredSource, stored_sources
from auditor.errors import PageError
from auditor.page import Cell, Page
from auditor.text import one_line, printable

_EMBEDDED_PICTURE = re.compile(r"""(?:(?<=\]\()|(?<=src=["']))data:image/[\w.+-]+;base64,[\w+/=]+""")
_HALF_A_PAIR = re.compile("[\ud800-\udfff]")
_EXCEPTION = re.compile(r"^(?:\w+\.)*(\w+(?:Error|Exception))\b", re.M)
_CONFLICT_MARK = re.compile(r"^<{7} ", re.M)
_MAX_OUTPUT_LENGTH = 25_000
_FORMATS = (3, 4)
_MALFORMED = (AttributeError, LookupError, TypeError, ValueError, RecursionError, nbformat.ValidationError)


def parse_notebook(file: str, url: str, include: Includer | None) -> Page:
    cells, rows = list[Cell](), list[str]()
    try:
        for cell, texts in _cells_in(file, url):
            rows += [""] * (cell.file_lines[0] - 1 - len(rows))
            cells.append(cell.model_copy(update={"line": len(rows) + 1}))
            rows += texts
    except _MALFORMED as error:
        raise PageError(url, "not_a_document", _what_is_wrong(file, error)) from error
    if sum(map(len, rows)) > page_limits.PAGE_BYTES:
        raise PageError(url, "too_large", f"its cells hold more than {page_limits.PAGE_BYTES // 1_000_000} MB of text")
    # With the outputs, so that a change in one is a change of the page.
    page = page_of_cells("\n".join([*rows, *filter(None, (cell.output for cell in cells)), ""]), cells, url, include)
    return page if page.local else page.model_copy(update={"file": file})


def page_of_cells(source: str, cells: Sequence[Cell], url: str, include: Includer | None = None) -> Page:
    page, rows = PageBuilder(url, include), source.split("\n")
    for cell in cells:
        lines = [Line(number, rows[number - 1]) for number in cell.lines]
        if cell.language:
            page.code(cell.line, lines, cell.language, cell=cell.number)
        else:
            with page.inside():  # What a cell leaves open ends with it.
                parse_markdown(page, lines, mdx=False)
    return page.finish(source, "notebook").model_copy(update={"cells": tuple(cells)})


def _cells_in(file: str, url: str) -> Iterator[tuple[Cell, list[str]]]:
    # Not `nbformat.reads`, which logs each departure from the schema. Jupyter opens such notebooks too.
    notebook: Any = nbformat.reader.reads(file)  # type: ignore[no-untyped-call]
    if notebook.nbformat not in _FORMATS:
        raise PageError(url, "not_a_document", f"it is a notebook of format {notebook.nbformat}; save it again")
    notebook = nbformat.convert(notebook, _FORMATS[-1])  # type: ignore[no-untyped-call]
    language, offset, line = _kernel_language(notebook.metadata), 0, 1
    for number, (cell, stored) in enumerate(zip(notebook.cells, stored_sources(file), strict=True), 1):
        if cell.cell_type not in ("code", "markdown") or not cell.source.strip():
            continue
        is_code, file_lines = cell.cell_type == "code", []
        texts = LINE_BREAK.split(_storable(cell.source if is_code else _EMBEDDED_PICTURE.sub("data:,", cell.source)))
        for start in _line_starts(stored)[: len(texts)]:
            offset, line = start, line + len(LINE_BREAK.findall(file, offset, start))
            file_lines.append(line)
        errors = [name for output in cell.get("outputs", []) for name in _errors_in(output)]
        yield (
            Cell(
                number=number,
                line=0,
                file_lines=tuple(file_lines),
                language=language if is_code else "",
                output=printable(_storable("".join(map(_plain_text, cell.get("outputs", [])))))[:_MAX_OUTPUT_LENGTH],
                error=_storable("".join(errors[-1:])),
                was_run=bool(cell.get("execution_count") or cell.get("outputs")),
                tags=tuple(_storable(str(tag)) for tag in cell.get("metadata", {}).get("tags") or ()),
            ),
            texts,
        )


def _line_starts(stored: StoredSource) -> list[int]:
    """Returns, for each line of a source, the offset of the string in which it starts."""
    owners = [each.start for each in stored.literals for _ in each]
    starts = [0, *(found.end() for found in LINE_BREAK.finditer(stored.text))]
    return [owners[min(start, len(owners) - 1)] for start in starts]


def _kernel_language(metadata: Any) -> str:
    kernel, info = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    name = kernel.get("name", "")
    language = kernel.get("language") or info.get("name") or ("" if "py" in name else name) or "python"
    return "python" if "python" in language.lower() else one_line(_storable(language), 40)


def _plain_text(output: Any) -> str:
    """Leaves out warnings and logs, and all that has a richer form than text."""
    if output.output_type == "stream":
        return str(output.text) if output.get("name") != "stderr" else ""
    if output.output_type == "error":
        return f"{output.ename}: {output.get('evalue', '')}\n"
    return f"{output.data['text/plain']}\n" if list(output.get("data", ())) == ["text/plain"] else ""


def _errors_in(output: Any) -> list[str]:
    """A cell may also print the traceback of an error that it handles."""
    if output.output_type == "error":
        return [output.ename]
    return _EXCEPTION.findall(output.get("text", "").partition("Traceback (most recent call last)")[2])


def _storable(text: str) -> str:
    return _HALF_A_PAIR.sub("\ufffd", text)


def _what_is_wrong(file: str, error: Exception) -> str:
    if file.startswith("version https://git-lfs"):
        return "it is a Git LFS pointer; fetch the notebook with `git lfs pull`"
    if isinstance(cause := error.__cause__, json.JSONDecodeError):
        problem = "it has a merge conflict" if _CONFLICT_MARK.search(file) else cause.msg.removesuffix(" at").lower()
        return f"it is not valid JSON, as a notebook must be: {problem} at line {cause.lineno}, column {cause.colno}"
    return f"it is JSON, but not a notebook that Jupyter could open ({one_line(str(error), 100)})"
