"""A suite's verdict, and whether it lets a release through."""

from collections.abc import Collection, Iterator, Sequence

from auditor.exit_codes import ExitCode
from auditor.scorecard import Verdict
from auditor.summary import Cell, Gate, Outline
from auditor.text import count

_GRAVEST_FIRST = (ExitCode.INCOMPLETE, ExitCode.DEFECT, ExitCode.INVALID)
"""A real failure outranks a missing result, so that a pipeline which retries on exit 3 never retries one away."""


def worst_verdict(verdicts: Collection[Verdict], *, is_partial: bool) -> Verdict:
    """Returns the worst of the verdicts. `is_partial` means that some runs were not made, which rules out a pass."""
    if "fails" in verdicts:
        return "fails"
    return "passed" if set(verdicts) == {"passed"} and not is_partial else "not_verified"


def verdict_of(outline: Outline, cells: Sequence[Cell], *, interrupted: bool) -> Verdict:
    verdicts = [cell.verdict for cell in cells if cell.gates]
    # A change that touches no step has broken none. A whole site with no step was not seen to work.
    if outline.site and outline.site.changed_since and not verdicts:
        verdicts = ["passed"]
    return worst_verdict(verdicts, is_partial=interrupted)


def apply_gate(cell: Cell, gate: Gate, *, is_check: bool) -> Cell:
    """Returns the cell with its exit code, and every reason why that is not 0."""
    objections = list(_objections(cell, gate, is_check=is_check)) if cell.gates else []
    code = _gravest({code for code, _ in objections})
    return cell.model_copy(update={"exit_code": code, "objection": " ".join(words for _, words in objections)})


def exit_code_of(outline: Outline, cells: Sequence[Cell], *, interrupted: bool) -> ExitCode:
    if interrupted:
        return ExitCode.INTERRUPTED
    codes = {cell.exit_code for cell in cells}
    if outline.site:
        if verdict_of(outline, cells, interrupted=False) == "not_verified":
            codes.add(ExitCode.INVALID)
        # As on one page, a proven cause anywhere gives 4.
        is_proven = any(cell.proven_defects and cell.exit_code is ExitCode.DEFECT for cell in cells)
        return ExitCode.DEFECT if is_proven else _gravest(codes)
    return ExitCode.INVALID if all(cell.no_docs for cell in outline.cells) else _gravest(codes)


def _gravest(codes: Collection[ExitCode]) -> ExitCode:
    return next((code for code in _GRAVEST_FIRST if code in codes), ExitCode.OK)


def _objections(cell: Cell, gate: Gate, *, is_check: bool) -> Iterator[tuple[ExitCode, str]]:
    if cell.verdict == "fails":
        code = ExitCode.INCOMPLETE if is_check and not cell.proven_defects else ExitCode.DEFECT
        place = next((f" at {tally.finding.place}" for tally in cell.failures if tally.finding.place), "")
        yield code, f"A step fails as written{place}{_how_often(cell.verdicts['fails'], cell.judged)}."
    if cell.verdict == "not_verified":
        yield ExitCode.INVALID, cell.verdict_reason
    if 100 * cell.passed < gate.min_pass_rate * cell.valid:
        yield ExitCode.INCOMPLETE, f"The task was not completed{_how_often(cell.valid - cell.passed, cell.valid)}."
    if cell.failed_assertions:
        yield ExitCode.DEFECT, f"{count(len(cell.failed_assertions), 'assertion')} failed."
    if cell.score and cell.score.median < gate.fail_under:
        score = "median score" if cell.valid > 1 else "score"
        yield ExitCode.DEFECT, f"The {score}, {cell.score.median:g}, is under `--fail-under {gate.fail_under}`."


def _how_often(hits: int, runs: int) -> str:
    return f" in {hits} of {runs} runs" if runs > 1 else ""
