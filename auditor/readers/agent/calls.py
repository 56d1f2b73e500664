"""The arguments of the eight tools. The model is sent these docstrings on every turn, so keep them short."""

from typing import Annotated, Any, ClassVar, Self

from pydantic import AfterValidator, ConfigDict, JsonValue, ValidationError

from auditor.models.reply import Message
from auditor.record import Record
from auditor.scorecard import DefectKind

_PLAIN_KEYS = ("type", "items", "enum", "description")
"""The only JSON Schema keywords that we send. Some provider refuses each of the others."""
_MAX_PROBLEMS = 3


class MalformedCallError(Exception):
    """A tool call that cannot be carried out. Its message is written for the model."""


def _usable(text: str) -> str:
    if not text.strip() or "\0" in text:
        raise ValueError("it must not be empty or hold a NUL")
    return text


Given = Annotated[str, AfterValidator(_usable)]


class Arguments(Record):
    model_config = ConfigDict(use_attribute_docstrings=True)

    tool: ClassVar[str]
    only_reports: ClassVar[bool] = False
    """The model need not see its result, so a final answer may come in the same reply."""

    @classmethod
    def tool_schema(cls) -> Message:
        whole = cls.model_json_schema()
        properties = {name: _plain(schema) for name, schema in whole["properties"].items()}
        parameters = {"type": "object", "properties": properties, "required": whole.get("required", [])}
        function = {"name": cls.tool, "description": " ".join(whole["description"].split()), "parameters": parameters}
        return {"type": "function", "function": function}

    @classmethod
    def checked(cls, given: dict[str, JsonValue] | str) -> Self:
        usage = f"Nothing was done. Call {cls.tool}({', '.join(cls.model_fields)}) again."
        if isinstance(given, str):
            raise MalformedCallError(f"The arguments are not a valid JSON object. {usage}")
        try:
            return cls.model_validate({name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, found['loc']))}: {found['msg']}" for found in error.errors()]
            raise MalformedCallError(f"{'; '.join(problems[:_MAX_PROBLEMS])}. {usage}") from None


def _plain(schema: dict[str, Any]) -> dict[str, Any]:
    plain = {key: schema[key] for key in _PLAIN_KEYS if key in schema}
    return plain | {key: " ".join(plain[key].split()) for key in plain.keys() & {"description"}}


class ReadDocs(Arguments):
    """Read a docs page, by a link or a search result. Long pages come in parts."""

    tool = "read_docs"
    url: Given
    part: int = 1


class SearchDocs(Arguments):
    """Search the docs by keywords."""

    tool = "search_docs"
    query: Given


class ListFiles(Arguments):
    """List a folder in the sandbox, two levels deep."""

    tool = "list_files"
    path: str = "."


class ReadFile(Arguments):
    """Read a text file in the sandbox."""

    tool = "read_file"
    path: Given


class WriteFile(Arguments):
    """Create or replace a file in the sandbox, with its folders. Paths start from the terminal's directory."""

    tool = "write_file"
    path: Given
    lines: list[str]
    """One string for each line, with its indentation."""

    @property
    def text(self) -> str:
        return "".join(line.removesuffix("\n") + "\n" for line in self.lines)


class RunCommand(Arguments):
    """Run Bash in the sandbox's terminal. cd, export and source last between calls."""

    tool = "run_command"
    command: Given
    background: bool = False
    """True for a server, or anything else that keeps running. Stop it with pkill -f."""
    answers: tuple[str, ...] = ()
    """Runs it on a terminal, and types these at its questions. "" is Enter."""


class ReportFinding(Arguments):
    """Report one defect that you met in the docs."""

    tool = "report_finding"
    only_reports = True
    kind: DefectKind
    """The first that fits. missing_prerequisite: a step or install is left out. unsupported_assumption: it needs an
    unnamed account or system. version_mismatch: a stated version is wrong. broken_example: any other step that fails.
    wrong_output: it runs, but prints something else. stale: prose that is no longer true. ambiguous: you had to guess.
    dead_link: no such page. unreadable_page: empty, or behind a login. hard_to_find: only a search found it."""
    summary: Given
    """What went wrong, in one sentence."""
    quote: str
    """The line at fault, copied exactly from the page. For something missing, the line that needed it."""
    suggestion: str
    """What the page should say."""


class FinalAnswer(Arguments):
    """Stop, saying what works and what does not. Call it after you have seen your last results."""

    tool = "final_answer"
    answer: str
