"""An entry of `validation_commands`: a shell command, or a small table for the common cases."""

import json
from typing import Annotated, Any, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, ConfigDict, Discriminator, Field, Tag, model_validator

from auditor.config.values import LOOPBACK_HOSTS, Text
from auditor.record import Record


def _local_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname not in LOOPBACK_HOSTS or parts.port == 0 or "@" in parts.netloc:
        raise ValueError(f"{url!r} is not an address in the sandbox; write it like http://localhost:3000/")
    return url


class ShortCheck(Record):
    """`{ run = "..." }` with `contains` or `equals`, or `{ start = "...", url = "..." }` with or without `contains`."""

    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": ["run", "contains"]},
                {"required": ["run", "equals"]},
                {"required": ["start", "url"]},
            ]
        }
    )

    run: Text | None = None
    """A command that must succeed."""
    start: Text | None = None
    """A command that starts a server. Whatever holds its port is stopped first, and it is stopped afterwards."""
    url: Annotated[Text, AfterValidator(_local_url)] | None = None
    """Where the server must answer without an error, such as http://localhost:3000/."""
    contains: Text | None = None
    """Plain text to find in the output or the answer. Capitals count; the amount of white space does not."""
    equals: Text | None = None
    """All that the command must put on standard output, less white space at its start and at the ends of lines."""
    wait_seconds: float | None = Field(None, gt=0, le=3600, strict=True)
    """How long the server may take to answer. Default: 30."""

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if bool(self.run) == bool(self.start):
            raise ValueError("give either `run`, for a command's output, or `start`, for a server")
        if self.start and not self.url:
            raise ValueError('`url` is missing; say where the server answers, like url = "http://localhost:3000/"')
        if self.run and (self.url or self.wait_seconds):
            raise ValueError(f"`{'url' if self.url else 'wait_seconds'}` is for a server; write `start` for `run`")
        if self.equals and (self.start or self.contains):
            raise ValueError("`equals` goes with `run` alone, in place of `contains`")
        if self.run and not (self.contains or self.equals):
            raise ValueError("`contains` is missing; a command that only has to succeed is written as plain text")
        return self

    def __str__(self) -> str:
        """Formats the check as an inline TOML table."""
        keys = self.model_dump(exclude_none=True)
        return (
            "{ " + ", ".join(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in keys.items()) + " }"
        )


def _form_of(check: Any) -> str | None:
    return "[table]" if isinstance(check, dict | ShortCheck) else "[text]" if isinstance(check, str) else None


FORM_TAGS = ("[table]", "[text]")
"""These tags appear in the path of a validation error, and mean nothing to the user."""

Validation = Annotated[
    Annotated[ShortCheck, Tag("[table]")] | Annotated[Text, Tag("[text]")],
    Discriminator(
        _form_of,
        custom_error_type="check_type",
        custom_error_message='expected a command in quotes, or a table like { run = "...", contains = "..." }',
    ),
]
