"""The dataset's index at one revision. Lines are only ever added, so rows from other versions stay unchanged."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from pydantic import ValidationError

from auditor.hub.row import Row
from auditor.migrations import upgrade_row

CURRENT = "data/runs.jsonl"
EVERY_PART = "data/runs*.jsonl"
PART_BYTES = 2_000_000
"""The size limit of one index file. Each commit uploads the current one whole, and the Hub treats 10 MB as large."""


class Index:
    def __init__(self, read: Callable[[str], bytes | None]) -> None:
        self._full: list[bytes] = []
        while (part := read(self._next_full_path())) is not None:
            self._full.append(part)
        self._current = read(CURRENT) or b""

    def records(self) -> Iterator[dict[str, Any]]:
        """Yields every row as raw JSON, oldest first, skipping damaged lines."""
        for part in (*self._full, self._current):
            for line in part.splitlines():
                with suppress(ValueError):
                    if isinstance(record := json.loads(line), dict):
                        yield record

    def rows(self) -> list[Row]:
        """Returns the rows that this version understands, in today's format."""
        rows = []
        for record in self.records():
            with suppress(ValidationError):
                rows.append(Row.model_validate(upgrade_row(record)))
        return rows

    def run_ids(self) -> set[str]:
        return {str(record.get("run_id")) for record in self.records()}

    def files_adding(self, rows: Sequence[Row]) -> dict[str, bytes]:
        lines = b"".join(row.model_dump_json().encode() + b"\n" for row in rows)
        if not self._current.strip():
            return {CURRENT: lines}
        if len(self._current) + len(lines) > PART_BYTES:
            return {self._next_full_path(): self._current, CURRENT: lines}
        return {CURRENT: self._current.removesuffix(b"\n") + b"\n" + lines}

    def _next_full_path(self) -> str:
        return f"data/runs-{len(self._full) + 1:04}.jsonl"
