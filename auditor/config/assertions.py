"""The `[assertions]` table: what must be true of the journey, whatever the score."""

import re
import shlex
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from auditor.config.values import Text
from auditor.record import Record


def _command_pattern(pattern: str) -> str:
    shlex.split(pattern)  # Its ValueError names an unclosed quote.
    return pattern


def _regular_expression(pattern: str) -> str:
    try:
        re.compile(pattern)
    except re.error as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from None
    return pattern


CommandPattern = Annotated[Text, AfterValidator(_command_pattern)]


class Assertions(Record):
    """A failed assertion gives exit 4 but never changes the score.

    `*` is a wildcard in commands, pages, files and tools.
    """

    ran: tuple[CommandPattern, ...] = ()
    """An executable, then arguments in their order and flags in any. The real command may have more of both."""
    never_ran: tuple[CommandPattern, ...] = ()
    read_pages: tuple[Text, ...] = ()
    """A page's address, or the end of it."""
    read_files: tuple[Text, ...] = ()
    called_tools: tuple[Text, ...] = ()
    loaded_skills: tuple[Text, ...] = ()
    answer_matches: tuple[Annotated[Text, AfterValidator(_regular_expression)], ...] = ()
    """Regular expressions to find in the final answer."""
    steps_at_most: int | None = Field(None, ge=0, strict=True)
    tokens_at_most: int | None = Field(None, ge=0, strict=True)
    """Input and output tokens together."""
    questions: dict[Text, Text] = Field(default_factory=dict)
    """What `explain` asks when an assertion has failed: by a key of this table, or by one item of a key's list."""

    @model_validator(mode="after")
    def _questions_have_assertions(self) -> Self:
        made = self.model_dump(exclude_defaults=True, exclude={"questions"})
        items = [item for value in made.values() if isinstance(value, tuple) for item in value]
        for key in (key for key in self.questions if key not in (*made, *items)):
            raise ValueError(f"questions: {key!r} is neither a key of this table nor an item of one")
        return self
