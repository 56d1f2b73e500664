"""Turns TOML files into the runs that a suite will make. Every machine makes the same plan from the same files."""

import hashlib
import os
import secrets
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, Self

from auditor.config import Audit
from auditor.config.additions import read_additions
from auditor.config.loading import audit_files, load_arms
from auditor.config.suite import Arm
from auditor.docs import open_docs
from auditor.docs.confinement import Confinement
from auditor.errors import AuditError, UsageError
from auditor.page import Code
from auditor.record import Record
from auditor.redaction import Redactor
from auditor.reports.folder import RUNS, slug
from auditor.summary import CellOutline, Gate, Outline, Shard

MAX_RUNS = 10_000
_MAX_NAME_BYTES = 100


class Slot(NamedTuple):
    """One run that is wanted, however many attempts it takes."""

    cell: str
    number: int

    @property
    def path(self) -> str:
        return f"{RUNS}/{self.cell}-{self.number}"


class SuitePlan(Record):
    outline: Outline
    audits: dict[str, Audit]
    bases: dict[str, Path]
    """Each cell's audit and its TOML's folder, by the cell's name."""
    obstacles: dict[str, str]
    """Why a cell is known not to run."""

    def for_shard(self, shard: Shard | None) -> Self:
        return self.model_copy(update={"outline": self.outline.model_copy(update={"shard": shard})})


def plan_suite(
    paths: Sequence[Path], *, repeat: int = 1, gate: Gate | None = None, **runtime_overrides: object
) -> SuitePlan:
    """Plans a suite from TOML files and folders of them."""
    arms = {file: load_arms(file, **runtime_overrides) for file in audit_files(paths)}
    if sum(map(len, arms.values())) * repeat > MAX_RUNS:
        raise UsageError(f"a suite makes {MAX_RUNS:,} runs at most; lower --repeat, or split it")
    audits: dict[str, Audit] = {}
    obstacles: dict[str, str] = {}
    cells, bases = [], {}
    for file, title in _titles(arms).items():
        baselines: dict[str | None, str] = {}
        for arm in arms[file]:
            words = [title, arm.reader, arm.variant] if len(arms[file]) > 1 else [title]
            name = folder_name(words, taken=audits)
            more = {
                "baseline": baselines.get(arm.baseline),
                "page_hash": local_page_hash(arm.audit, file.parent),
                "additions_hash": read_additions(arm.audit.runtime, file.parent).digest,
            }
            cells.append(cell_of(arm, file.parent, name=name, title=title).model_copy(update=more))
            if not arm.baseline:
                baselines[arm.reader] = name
            audits[name], bases[name] = arm.audit, file.parent
            obstacles |= {name: arm.obstacle} if arm.obstacle else {}
    return SuitePlan(outline=outline_of(cells, repeat, gate or Gate()), audits=audits, bases=bases, obstacles=obstacles)


def outline_of(cells: Sequence[CellOutline], repeat: int, gate: Gate) -> Outline:
    now = datetime.now(UTC).replace(microsecond=0)
    suite_id = f"suite-{now:%Y%m%d-%H%M%S}-{secrets.token_hex(4)}"
    return Outline(suite_id=suite_id, started_at=now, repeat=repeat, gate=gate, cells=tuple(cells))


def cell_of(arm: Arm, base: Path, *, name: str, title: str) -> CellOutline:
    """Returns an arm's cell. Its labels are scrubbed here, since they are stored without passing through a journey."""
    scrub = Redactor().scrub
    return CellOutline(
        name=name,
        audit=scrub(title),
        reader=scrub(arm.reader),
        variant=scrub(arm.variant),
        no_docs=arm.audit.runtime.no_docs,
        config_hash=arm.audit.digest,
        docs_root=_docs_root(arm.audit, base),
        level=arm.audit.target.level,
        tags=tuple(map(scrub, arm.audit.target.tags)),
    )


def slots_of(outline: Outline) -> list[Slot]:
    """Lists the runs one round of every cell at a time, so that a suite that is cut short has some of each."""
    slots = [Slot(cell.name, number) for number in range(1, outline.repeat + 1) for cell in outline.cells]
    return slots[outline.shard.index - 1 :: outline.shard.count] if outline.shard else slots


def configs_of(outline: Outline) -> list[tuple[str | None, ...]]:
    """Returns a key that is equal for two suites whose runs may be counted together."""
    return [(cell.name, cell.config_hash, cell.page_hash, cell.additions_hash) for cell in outline.cells]


def parse_shard(text: str) -> Shard:
    index, _, count = (part.strip() for part in text.partition("/"))
    if not (index.isdecimal() and count.isdecimal() and 1 <= int(index) <= int(count)):
        raise UsageError("--shard: write it as I/N, counting from 1, such as 2/4")
    return Shard(index=int(index), count=int(count))


def local_docs(audit: Audit, base: Path) -> Confinement | None:
    path = audit.docs_path(base)
    return Confinement(path) if path and path.exists() else None


def local_page_hash(audit: Audit, base: Path) -> str | None:
    if audit.docs_path(base):
        with suppress(AuditError), closing(open_docs(audit, base)) as docs:  # The run will say what is wrong.
            entry = docs.entry()
            included = [block.text for block in entry.blocks if isinstance(block, Code) and block.source != entry.url]
            return hashlib.sha256("\0".join([entry.source, *included]).encode()).hexdigest()
    return None


def _docs_root(audit: Audit, base: Path) -> str:
    docs = local_docs(audit, base)
    if not docs or (docs.root / ".git").exists() or not docs.root.is_relative_to(Path.cwd()):
        return ""
    return "/".join(docs.root.relative_to(Path.cwd()).parts)


def _titles(arms: dict[Path, list[Arm]]) -> dict[Path, str]:
    """Returns each audit's title. Audits that share a name get their file's path added."""
    names = {file: its_arms[0].audit.target.name for file, its_arms in arms.items()}
    uses = Counter(names.values())
    top = os.path.commonpath([file.resolve().parent for file in arms])
    return {
        file: name if uses[name] == 1 else f"{name} [{file.resolve().relative_to(top).as_posix()}]"
        for file, name in names.items()
    }


def folder_name(words: Sequence[str], taken: Container[str]) -> str:
    whole = "-".join(slug(Redactor().scrub(word)) for word in words if word)
    short = whole.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return f"{short}-{hashlib.sha256(repr(words).encode()).hexdigest()[:8]}" if short in taken else short
