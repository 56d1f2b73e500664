"""The `[reference]` table: a solution that passes the audit's checks. No reader ever sees it."""

from typing import Literal

from pydantic import Field

from auditor.config.values import Text
from auditor.record import Record

Level = Literal["shown", "beyond", "combined"]
LEVELS: dict[Level, str] = {
    "shown": "Shown in the docs",
    "beyond": "One step beyond them",
    "combined": "Several features combined",
}


class Reference(Record):
    needs: tuple[Text, ...] = ()
    """The product's names that it uses. A suite's report lists those that no page mentions."""
    commands: tuple[Text, ...] = ()
    """What is run once the files are written, such as the install."""
    files: dict[Text, str] = Field(default_factory=dict)
    """The text of each, by its path from /workspace/repo."""
