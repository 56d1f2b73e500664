"""Decides whether a run may be published."""

import hashlib
import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from jsonschema import Draft202012Validator

from auditor.addresses import is_public
from auditor.config import Audit
from auditor.config.values import is_url
from auditor.diagnosis.journey_facts import pages_read, start_of
from auditor.errors import UsageError
from auditor.hub.row import Row, row_of
from auditor.hub.run_files import read_artifacts
from auditor.hub.scanning import Scanner
from auditor.journey.log import read_journey
from auditor.migrations import upgrade_scorecard
from auditor.models.access import secret_variables
from auditor.page import Page
from auditor.redaction import HIDDEN
from auditor.reports.folder import JOURNEY, PAGES, SCORECARD, read_scorecard
from auditor.reports.wording import verdict
from auditor.schemas import scorecard_schema

_RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")
PRIVATE_ENDINGS = ("localhost", "local", "internal", "arpa", "lan", "home", "corp")
"""The endings of domain names that only a private network resolves."""


@dataclass(frozen=True)
class VettedRun:
    """A run that may be published. It holds only digests of its files, so that a suite of any size fits in memory."""

    folder: Path
    row: Row
    headline: str
    size: int
    digests: Mapping[str, bytes]

    def files(self) -> dict[str, bytes]:
        """Reads the files, keyed by their paths on the Hub. Raises an error if any has changed since it was checked."""
        files = {name: content for name, content in read_artifacts(self.folder).items() if name in self.digests}
        if _digests(files) != self.digests:
            raise UsageError(f"{self.folder}: changed while it was being published; publish it again")
        return {f"{self.row.path}/{name}": content for name, content in files.items()}


class Vetter:
    def __init__(self, secrets: Mapping[str, str], *, public: bool) -> None:
        self._secrets, self._public = secrets, public
        self._schema = Draft202012Validator(scorecard_schema())

    def vet(self, folder: Path) -> VettedRun:
        files = read_artifacts(folder)
        events = read_journey(folder / JOURNEY)
        start, pages, card = start_of(events), pages_read(events), read_scorecard(folder)
        for error in self._schema.iter_errors(upgrade_scorecard(json.loads(files[SCORECARD]))):
            raise UsageError(f"{folder / SCORECARD}: {error.json_path} does not follow the schema")
        if card.run_id != start.run_id:
            raise UsageError(f"{folder}: {SCORECARD} is from another run; `readiness-audit report` writes it again")
        if not _RUN_ID.fullmatch(card.run_id):
            raise UsageError(f"{folder}: a run id may hold only letters, digits, - and _, and 100 of them at most")
        if not self._public and (reason := _why_private(start.audit, pages)):
            raise UsageError(f"{folder}: this run {reason}. Pass --public if its pages and output may be published.")
        files = _without_stray_pages(files, pages)
        scanner = Scanner({**_secrets_set_here(start.audit), **self._secrets})
        for name, content in files.items():
            scanner.require_clean(folder / name, _text(folder / name, content))
        row, size = row_of(card, start.audit.target), sum(map(len, files.values()))
        return VettedRun(folder, row, verdict(card).headline, size, _digests(files))


def _why_private(audit: Audit, pages: Sequence[Page]) -> str | None:
    target = audit.target
    if not is_url(target.docs_url) or any(page.local for page in pages):
        return "read local docs"
    if audit.runtime.secrets:
        return "was given secrets, so its output may show an account's data"
    for url in filter(None, [target.docs_url, target.repository_url, *(page.url for page in pages)]):
        host = urlsplit(url.replace(HIDDEN, "")).hostname or ""  # Brackets in a host would not parse.
        if _is_private_host(host):
            return f"read from {host}, which is not a public host"
    return None


def _is_private_host(host: str) -> bool:
    try:
        return not is_public(host)
    except ValueError:
        domain, _, ending = host.removesuffix(".").rpartition(".")
        return not domain or ending in PRIVATE_ENDINGS


def _without_stray_pages(files: Mapping[str, bytes], pages: Sequence[Page]) -> dict[str, bytes]:
    sources = {page.source.encode() for page in pages}
    return {name: content for name, content in files.items() if not name.startswith(f"{PAGES}/") or content in sources}


def _secrets_set_here(audit: Audit) -> dict[str, str]:
    names = ["HF_TOKEN", *secret_variables(audit.runtime)]
    return {os.environ[name]: f"the value of {name}" for name in names if name in os.environ}


def _text(file: Path, content: bytes) -> str:
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UsageError(f"{file}: not UTF-8, so it cannot be scanned for secrets") from None


def _digests(files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name: hashlib.sha256(content).digest() for name, content in files.items()}
