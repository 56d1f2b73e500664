"""An explanation on a terminal and in its folder. What a trial verified stands apart from what is only opinion."""

from collections.abc import Iterator, Sequence
from itertools import count as numbers
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.text import Text

from auditor.errors import RunError
from auditor.explanation import Citation, Claim, ClaimKind, Explanation, ProposedEdit
from auditor.reports import markup
from auditor.reports.folder import OPINIONS, write_atomically
from auditor.reports.terminal_report import indented, quoted, sentence
from auditor.reports.wording import cost_sentence
from auditor.text import count, one_line, some_of

_OPINION = "Opinions are not proven, and change no score or exit code."
_TITLES: dict[ClaimKind, str] = {
    "answer": "Opinion: answers",
    "cause": "Opinion: causes",
    "grade": "Opinion: solutions against their references",
    "configuration": "Opinion: what misled the agent in its own configuration",
    "change": "Opinion: the changes that would help most runs",
}


class _Item(NamedTuple):
    title: str
    text: str
    changes: str = ""
    evidence: Sequence[Citation] = ()


def store_explanation(folder: Path, explanation: Explanation) -> Path:
    """Writes it under the next free number, and returns its Markdown file."""
    files = (folder / OPINIONS / f"{number}.json" for number in numbers(1))
    file = next(file for file in files if not file.exists())
    try:
        write_atomically(file.with_suffix(".md"), "\n\n".join(_paragraphs(explanation)) + "\n")
        write_atomically(file, explanation.model_dump_json(indent=2) + "\n")
    except OSError as error:
        raise RunError(f"{file}: it could not be written: {error.strerror}") from error
    return file.with_suffix(".md")


def show_explanation(out: Console, explanation: Explanation) -> None:
    out.print(Text(f"\nA second opinion, from {one_line(explanation.model)}", style="bold"))
    out.print(Text(_OPINION))
    for title, items in _sections(explanation):
        out.print(Text(f"\n{title}", style="bold"))
        for item in items:
            out.print(Text("• ") + sentence(item.title))
            indented(out, sentence(item.text))
            quoted(out, "", item.changes)
            for each in item.evidence:
                indented(out, Text(one_line(f"↳ {each.place}: {each.text}", 180)), style="dim")
    out.print()
    for note in _notes(explanation):
        out.print(sentence(note))


def _paragraphs(explanation: Explanation) -> Iterator[str]:
    yield from (f"# A second opinion, from {markup.code(explanation.model)}", _OPINION)
    for title, items in _sections(explanation):
        yield f"## {title}"
        for item in items:
            yield from (f"### {markup.text(item.title)}", markup.text(item.text))
            if item.changes:
                yield markup.block(item.changes, "diff")
            if item.evidence:
                yield "\n".join(f"- {markup.code(each.place)}: {markup.code(each.text)}" for each in item.evidence)
    yield "## About this opinion"
    yield from map(markup.text, _notes(explanation))


def _sections(explanation: Explanation) -> list[tuple[str, list[_Item]]]:
    verified, others = (
        [_edit(e) for e in explanation.edits if (e.outcome == "verified") is it] for it in (True, False)
    )
    claims = [(title, [_claim(c) for c in explanation.claims if c.kind == kind]) for kind, title in _TITLES.items()]
    sections = [("Verified by a trial", verified), *claims, ("Opinion: edits that are not verified", others)]
    return [(title, items) for title, items in sections if items]


def _edit(edit: ProposedEdit) -> _Item:
    result = f"Not tried. {edit.detail}" if edit.outcome == "not_tried" else edit.detail
    return _Item(edit.place, f"{result} The model's reason: {edit.reason}", edit.changes)


def _claim(claim: Claim) -> _Item:
    runs = f"In {count(len(claim.runs), 'run')}: {some_of(claim.runs)}"
    title = f"{claim.subject.removesuffix('.')}. {runs}" if claim.kind == "change" else claim.subject or runs
    lead = f"Cause: the {claim.cause}. " if claim.cause else ""
    if grade := claim.grade:
        marks = {
            "Right API": grade.found_the_api,
            "Called correctly": grade.called_it_correctly,
            "Complete": grade.is_complete,
        }
        lead = "".join(f"{name}: {'yes' if is_met else 'no'}. " for name, is_met in marks.items())
    return _Item(title, lead + claim.text, evidence=claim.evidence)


def _notes(explanation: Explanation) -> Iterator[str]:
    if not (explanation.claims or explanation.edits):
        yield "The model had nothing to add."
    if explanation.stopped_early:
        yield explanation.stopped_early
    yield from (f"Left open: {words}" for words in explanation.left_open)
    if explanation.dropped:
        yield f"Dropped for citing nothing, or what is not there: {count(explanation.dropped, 'claim')}."
    yield cost_sentence(explanation.usage)
