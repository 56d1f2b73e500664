"""A corpus is a folder of cases. A case is a page, beside a `case.json` that gives its known answer."""

from pathlib import Path

from pydantic import BaseModel

_WIDEST_SPAN = 15


class Case(BaseModel):
    """A page's known answer. Other keys, such as its source and licence, are ignored."""

    name: str
    healthy: bool
    page: str
    kind: str | None = None
    fault_lines: list[int] = []
    slack: int = 2
    """How many lines a finding may be from a fault line, and still count as locating it."""
    setup: list[str] = []
    constraints: list[str] = []
    """Pins for pip, which keep the answer true as new releases come."""

    def is_located_by(self, first: int, last: int) -> bool:
        near = any(first - self.slack <= line <= last + self.slack for line in self.fault_lines)
        return near and last - first < _WIDEST_SPAN


def load(corpus: Path) -> list[tuple[Case, Path]]:
    """Returns each case, with its page."""
    cases = [(Case.model_validate_json(file.read_bytes()), file.parent) for file in sorted(corpus.glob("*/case.json"))]
    return [(case, folder / case.page) for case, folder in cases]


def save(case: Case, text: str, corpus: Path) -> None:
    folder = corpus / case.name
    folder.mkdir(parents=True)
    (folder / case.page).write_text(text, encoding="utf-8")
    (folder / "case.json").write_text(case.model_dump_json(indent=1), encoding="utf-8")
