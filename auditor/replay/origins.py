"""Traces a line of a saved file, or of entered code, back to its line in the page."""

import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from auditor.ecosystems import analyze, compiled_ecosystem_of, ecosystem_of, ecosystem_of_manifest, invocations_in
from auditor.ecosystems.parsed_error import Frame, ParsedError
from auditor.ecosystems.protocol import Role
from auditor.plan.blocks import NEARBY_LINES, warnings_in_comments
from auditor.plan.programs import imports_file, stem_of, until_replaced
from auditor.steps import Failure, Step
from auditor.text import words_in

_MAX_STATEMENT_LINES = 10


class Origin(NamedTuple):
    """Some lines of a step's text, counted from 1."""

    step: Step
    first: int
    last: int

    @classmethod
    def of_statement(cls, step: Step, line: int) -> "Origin":
        spans = analyze(step.language, step.text).spans
        holding = (span for span in spans if span[0] <= line <= span[1] < span[0] + _MAX_STATEMENT_LINES)
        return cls(step, *next(holding, (line, line)))

    @classmethod
    def of_all(cls, step: Step) -> "Origin":
        return cls(step, 1, step.text.count("\n") + 1)

    @property
    def quote(self) -> str:
        return "\n".join(self.step.text.split("\n")[self.first - 1 : self.last]).strip(" \t\n")

    @property
    def warning(self) -> str:
        """What the page says about errors here. A comment elsewhere in a long example speaks of something else."""
        nearby = self.step.text.split("\n")[max(0, self.first - 1 - NEARBY_LINES) : self.last + NEARBY_LINES]
        return " ".join([self.step.warning, *warnings_in_comments(nearby)]).strip()

    def failure(self, error: str) -> Failure:
        step = self.step
        lines = (step.line, step.end_line) if step.kind == "command" else step.lines[self.first - 1 : self.last]
        return Failure(page=step.page, line=min(lines), end_line=max(lines), quote=self.quote, error=error)


class Origins:
    def __init__(self) -> None:
        self._lines: dict[str, list[Origin | None]] = {}
        """For each file or piece of code, where each of its lines came from."""

    def copy(self) -> "Origins":
        other = Origins()
        other._lines = dict(self._lines)
        return other

    def lines_of(self, name: str) -> list[Origin | None]:
        return self._lines.get(name, [])

    def record(self, name: str, lines: list[Origin | None]) -> None:
        self._lines.pop(name, None)
        self._lines[name] = lines

    @property
    def steps(self) -> list[Step]:
        origins = (origin for lines in self._lines.values() for origin in lines if origin)
        return list({id(origin.step): origin.step for origin in origins}.values())

    def locate(self, error: ParsedError) -> Origin | None:
        """Returns the innermost frame that is the page's own."""
        return next(filter(None, (self._origin_of(frame, error) for frame in error.frames)), None)

    def _origin_of(self, frame: Frame, error: ParsedError) -> Origin | None:
        ending = "/" + frame.file.removeprefix("./").lstrip("/")
        stem = posixpath.splitext(posixpath.basename(frame.file))[0]
        names = (name for name in reversed(self._lines) if name.endswith(ending) or name in (frame.file, stem))
        # A compiler gives paths from the working folder, and several projects may have such a file.
        lines = self._lines.get(min(names, key=lambda name: name.count("/"), default=""), [])
        if frame.line:
            origin = lines[frame.line - 1] if frame.line <= len(lines) else None
            return origin and Origin.of_statement(origin.step, origin.first)
        if ecosystem_of_manifest(frame.file):
            wanted = words_in(error.name.partition("@")[0])
            return next((each for each in lines if each and wanted <= words_in(each.quote.partition("=")[0])), None)
        # The error names the importing file, but not the line.
        for step in {id(origin.step): origin.step for origin in lines if origin}.values():
            for each in analyze(step.language, step.text).imports:
                if posixpath.basename(error.name) in each.module.split("/") or each.module.startswith(error.name):
                    return Origin(step, each.line, each.line)
        return None


def lines_from(step: Step) -> list[Origin | None]:
    return [Origin(step, line, line) for line in range(1, step.text.count("\n") + 2)]


def code_behind(step: Step, earlier: Sequence[Step]) -> list[Step]:
    """Returns the files that a command runs, or the statements whose names a statement uses."""
    if step.kind != "code":
        saved = [each for each in earlier if each.kind == "file"]
        files = [each for at, each in enumerate(saved) if until_replaced(each, saved[at + 1 :]) == saved[at + 1 :]]
        named = [file for file in files if stem_of(file) in words_in(step.text)]
        if not step.scratch and not any(invocations_in(step.text, Role.INSTALL)):  # A project is built as a whole.
            project = [file for file in files if compiled_ecosystem_of(file.language) and not file.scratch]
            named += (
                file
                for at, file in enumerate(project)
                if file not in named and until_replaced(file, project[at + 1 :]) == project[at + 1 :]
            )
        return named + [file for file in files if any(imports_file(program, file) for program in named)]
    behind, wanted = [step], set(analyze(step.language, step.text).free)
    for other in reversed([each for each in earlier if each.kind == "code" and each is not step]):
        info = analyze(other.language, other.text)
        if info.defined & wanted:
            behind.append(other)
            wanted = (wanted - info.defined) | info.free
    return behind


def first_mention(name: str, steps: Sequence[Step]) -> Origin | None:
    for step in steps:
        for line, text in enumerate(step.text.split("\n"), 1):
            if name in analyze(step.language, step.text).identifiers and name in words_in(text):
                return Origin.of_statement(step, line)
    return None


def last_call_into(output: str, files: Sequence[Step]) -> Origin | None:
    """For an error with no frame of the page's: where the page last called on the package that it comes from."""
    said = {word.replace("-", "_") for word in words_in(output.lower())}
    for file in reversed(files):
        ecosystem, info = ecosystem_of(file.language), analyze(file.language, file.text)
        for each in reversed(info.imports):
            calls = [
                at
                for at, text in enumerate(file.text.split("\n"), 1)
                if f"{each.name}(" in text or f"{each.name}." in text
            ]
            if (
                ecosystem
                and calls
                and each.name in info.used
                and ecosystem.package_of(each.module).lower().replace("-", "_") in said
            ):
                return Origin.of_statement(file, calls[-1])
    return None
