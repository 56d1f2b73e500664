"""JUnit XML: a test suite for each cell, with a case for its verdict and then one for each step."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from auditor.exit_codes import ExitCode
from auditor.reports.suite.site_wording import idle_pages
from auditor.reports.suite.suite_wording import (
    account_of,
    cell_headline,
    cell_lines,
    shown_cells,
    verdict,
    why_untested,
)
from auditor.reports.wording import kind_name
from auditor.summary import Cell, Summary
from auditor.text import one_line, printable

_COUNTED = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
_GATE = "the gate"


def render_junit(summary: Summary) -> str:
    """Returns the XML. It holds a failure or an error exactly when the exit code is not 0."""
    root = Element("testsuites", name="readiness-audit")
    for cell in (cell for cell in shown_cells(summary) if not cell.has_nothing_to_run):
        suite = SubElement(root, "testsuite", name=one_line(cell.title), time=f"{cell.spent.seconds:.3f}")
        _add_verdict(suite, cell)
        if cell.gates:
            _add_steps(suite, cell)
    for page in idle_pages(summary):
        case = _add_case(SubElement(root, "testsuite", name=one_line(page)), _GATE)
        SubElement(case, "skipped", message="The page has nothing to run.")
    if summary.exit_code is not ExitCode.OK and all(cell.exit_code is ExitCode.OK for cell in summary.cells):
        _, headline, detail = verdict(summary)
        case = _add_case(SubElement(root, "testsuite", name="the whole"), _GATE)
        SubElement(case, _tag_for(summary.exit_code), message=one_line(f"{headline}. {detail}"))
    for element in (root, *root):
        element.attrib |= {name: str(len(element.findall(f".//{tag}"))) for name, tag in _COUNTED.items()}
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="unicode")}\n'


def _add_verdict(suite: Element, cell: Cell) -> None:
    case = _add_case(suite, _GATE)
    case.set("time", suite.attrib["time"])
    result = " · ".join(cell_lines(cell))
    if cell.no_docs:
        SubElement(case, "skipped", message=f"An arm with no docs has no verdict: {result}")
        return
    if cell.exit_code is not ExitCode.OK:
        message = one_line(f"{cell_headline(cell)}. {cell.objection}")
        expected = (f"Expected: the reader {words}" for words in cell.failed_assertions)
        SubElement(case, _tag_for(cell.exit_code), message=message).text = printable("\n".join([result, *expected]))
    others = [account_of(tally, cell) for tally in cell.findings if not tally.finding.fails]
    SubElement(case, "system-out").text = "\n\n".join([cell_headline(cell), *others])


def _add_steps(suite: Element, cell: Cell) -> None:
    """Adds a test case for each step. A failing step is named after its finding, which has the line at fault."""
    for failure in cell.failures:
        finding = failure.finding
        case = _add_case(suite, f"{kind_name(finding)} at {finding.place}", failure.file or finding.page, finding.line)
        SubElement(case, "failure", type=finding.kind, message=one_line(finding.summary)).text = account_of(
            failure, cell
        )
    for tally in cell.untested_steps:
        step = tally.step
        case = _add_case(suite, f"{step.place}: {step.text}", tally.file or step.page, step.line)
        SubElement(case, "skipped", message=one_line(f"Not tested. {why_untested(step)}"))
    for step in (tally.step for tally in cell.steps):
        if step.worked and step.kind != "file":
            _add_case(suite, f"{step.place}: {step.text}")


def _add_case(suite: Element, name: str, file: str | None = None, line: int | None = None) -> Element:
    where = {key: printable(str(value)) for key, value in (("file", file), ("line", line)) if value}
    return SubElement(suite, "testcase", {"name": one_line(name), "classname": suite.attrib["name"], **where})


def _tag_for(code: ExitCode) -> str:
    """Returns the element for an exit code. It is never `skipped`, which most systems show as green."""
    return "failure" if code in (ExitCode.INCOMPLETE, ExitCode.DEFECT) else "error"
