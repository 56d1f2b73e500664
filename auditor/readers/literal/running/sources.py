"""Traces a line of a file or of entered code back to its line in the page."""

import posixpath
import re
from collections.abc import Iterator
from typing import NamedTuple

from auditor.instruction import Instruction
from auditor.readers.literal.python_source import imports_in, names_in, statement_at
from auditor.readers.literal.reading.snippet import NEARBY_LINES, warnings_in_comments

_PYTHON_FRAME = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d+)|(?P<short>\S+\.py):(?P<at>\d+):? in ')
_NODE_FRAME = re.compile(r"(?P<file>/[^\s:()]+\.[cm]?js):(?P<line>\d+)")
_NODE_IMPORT = re.compile(r"""['"](?P<wanted>[^'"\n]+)['"].* imported from (?P<file>/\S+)""")
_PACKAGE_FOLDER = re.compile(r"(?:site-packages|dist-packages|node_modules)/((?:@[\w.-]+/)?[\w-]+)")


class Place(NamedTuple):
    instruction: Instruction
    first: int
    last: int
    """Counted in the instruction's text, from 1."""

    @classmethod
    def of_statement(cls, instruction: Instruction, line: int) -> "Place":
        span = statement_at(instruction.text, line) if instruction.language == "python" else (line, line)
        return cls(instruction, *span)

    @classmethod
    def of_all(cls, instruction: Instruction) -> "Place":
        return cls(instruction, 1, instruction.text.count("\n") + 1)

    @property
    def quote(self) -> str:
        return "\n".join(self.instruction.text.split("\n")[self.first - 1 : self.last]).strip()

    @property
    def warning(self) -> str:
        """What the page says about errors here. A comment elsewhere in a long example speaks of something else."""
        nearby = self.instruction.text.split("\n")[max(0, self.first - 1 - NEARBY_LINES) : self.last + NEARBY_LINES]
        return " ".join([self.instruction.warning, *warnings_in_comments(nearby)]).strip()

    @property
    def span(self) -> tuple[int, int]:
        lines = self.instruction.lines[self.first - 1 : self.last]
        return (min(lines), max(lines)) if lines else (self.instruction.line, self.instruction.end_line)


class Sources:
    def __init__(self) -> None:
        self._parts: dict[str, list[tuple[int, Instruction]]] = {}
        """For each file, the instructions that wrote it, each with the count of lines above its own."""

    def add(self, file: str, instruction: Instruction, *, below: int = 0) -> None:
        self._parts[file] = [*(self._parts.get(file, []) if below else []), (below, instruction)]

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for parts in self._parts.values() for _, instruction in parts]

    def run_by(self, command: str) -> list[Instruction]:
        words = set(re.findall(r"[\w-]+", command))
        files = (step for step in self.instructions if step.kind == "file")
        return [file for file in files if posixpath.basename(file.path).partition(".")[0] in words]

    def locate(self, output: str) -> Place | None:
        """The innermost frame that is the page's own."""
        places = (self._place(file, line) for file, line in frames_in(output))
        return self._failed_import(output) or next(filter(None, places), None)

    def entry_point(self, output: str) -> Place | None:
        """For an error with no frame of the page's: where the page last called on the package that it comes from."""
        for file in reversed([step for step in self.instructions if step.kind == "file"]):
            for module, name in reversed(list(imports_in(file.text))):
                package = module.partition(".")[0].replace("_", "[_-]")
                lines = [at for at, text in enumerate(file.text.split("\n"), 1) if re.search(rf"\b{name}[.(]", text)]
                if lines and name in names_in(file.text).used and re.search(rf"\b{package}\b", output, re.I):
                    return Place.of_statement(file, lines[-1])
        return None

    def _place(self, file: str, line: int) -> Place | None:
        known = (parts for path, parts in self._parts.items() if path == file or path.endswith(f"/{file.lstrip('./')}"))
        for above, instruction in next(known, []):
            if 0 < line - above <= instruction.text.count("\n") + 1:
                return Place.of_statement(instruction, line - above)
        return None

    def _failed_import(self, output: str) -> Place | None:
        """Node names the importing file, but not the line."""
        found = _NODE_IMPORT.search(output)
        for _, file in self._parts.get(found["file"], []) if found else []:
            wanted = re.escape(posixpath.basename(found["wanted"])) if found else ""
            for at, text in enumerate(file.text.split("\n"), 1):
                if re.search(rf"""(from|import)\W*['"]([^'"]*/)?{wanted}[/'"]""", text):
                    return Place(file, at, at)
        return None


def raising_package(output: str) -> str:
    """The installed package that holds the innermost frame, if one does."""
    files = (file for file, _ in frames_in(output) if not file.startswith("<frozen") and "importlib" not in file)
    folders = _PACKAGE_FOLDER.findall(next(files, ""))
    return str(folders[-1]) if folders else ""


def frames_in(output: str) -> Iterator[tuple[str, int]]:
    """Innermost first. Python prints it last, and Node first."""
    for frame in reversed(list(_PYTHON_FRAME.finditer(output))):
        yield frame["file"] or frame["short"], int(frame["line"] or frame["at"])
    for frame in _NODE_FRAME.finditer(output):
        yield frame["file"], int(frame["line"])
