"""Maintains the dataset's card. The owner may edit its text; we only keep the index and its columns declared."""

import hashlib
from collections.abc import Iterable
from typing import Any

from huggingface_hub import RepoCard

from auditor.errors import UsageError
from auditor.hub.index import EVERY_PART
from auditor.hub.row import column_types

CARD = "README.md"
SCHEMA = "schemas/v2/scorecard.schema.json"

_CONFIG = {"config_name": "default", "data_files": [{"split": "train", "path": EVERY_PART}]}
_FIRST_CARD = f"""\
---
pretty_name: Readiness audit results
tags:
- readiness-audit
- agents
- documentation
---

# Readiness audit results

Can an agent that has never seen a product finish its quickstart from the docs alone? Each row is one attempt, made in
a clean sandbox by `readiness-audit` and checked with real commands.

- `verdict` says whether the docs were seen to work: `passed`, `fails` or `not_verified`, with a `verdict_reason`. It is
  null where `index_version` is 1: those runs never showed that the docs passed, whatever their score.
- `steps_worked`, `steps_failed` and `steps_not_tested` count what the page tells its reader to do.
- `exit_code` is the command's. It also reflects the task's checks, the assertions and `--fail-under`.
- `score` runs from 0 to 100. It is null where the run was invalid, and for a `check`, which has no task.
- `proven_defects` counts instructions that failed as the page wrote them, and again in a fresh sandbox.
- `target_key` is the same for all runs of one task on one page. Compare scores within one `rubric_version`.
- `path` is the folder with the run's `report.md`, `scorecard.json` and `journey.jsonl`. `{SCHEMA}`
  describes the scorecard, whose `steps` give each step's file, line, outcome and reason.

Journeys quote the audited pages, which remain under their authors' terms.
"""
_OUR_EARLIER_TEXTS = {"8f5941a86f50be01881e798ea6ed7f72fda6b371eaf9ea3645a6bcf4adec223b"}
"""SHA-256 of the text that earlier releases wrote. A card that still has that text is safe to replace."""


def updated_card(existing: bytes | None, records: Iterable[dict[str, Any]]) -> bytes:
    """Returns the card with the index and all its columns declared, or `existing` if nothing needs to change."""
    card = RepoCard(existing.decode("utf-8-sig") if existing else _FIRST_CARD)
    before = str(card)
    if hashlib.sha256(card.text.strip().encode()).hexdigest() in _OUR_EARLIER_TEXTS:
        card.text = RepoCard(_FIRST_CARD).text
    if _CONFIG not in card.data.get("configs", [_CONFIG]):
        raise UsageError(f"that dataset's card declares other data than {EVERY_PART}; name a dataset of its own")
    card.data["configs"] = card.data.get("configs", [_CONFIG])
    info = card.data.get("dataset_info") or {}
    features = _default_info(info).setdefault("features", [])
    declared = {feature["name"] for feature in features}
    # `datasets` refuses a file with an undeclared column, whichever version wrote it.
    columns = column_types()
    columns |= _inferred_types(records, known=declared | set(columns))
    features += [{"name": name, "dtype": dtype} for name, dtype in columns.items() if name not in declared]
    card.data["dataset_info"] = info
    return existing if existing and str(card) == before else str(card).encode()


def _default_info(info: dict[str, Any] | list[dict[str, Any]]) -> dict[str, Any]:
    """Returns the `dataset_info` of the default config. A card with several configs has a list of them."""
    if isinstance(info, dict):
        return info
    return next(entry for entry in info if entry.get("config_name", "default") == "default")


def _inferred_types(records: Iterable[dict[str, Any]], known: set[str]) -> dict[str, str]:
    seen: dict[str, set[type]] = {}
    for record in records:
        for name in sorted(record.keys() - known):
            seen.setdefault(name, set()).add(type(record[name]))
    return {name: _dtype(types - {type(None)}) for name, types in seen.items()}


def _dtype(types: set[type]) -> str:
    narrowest_first: dict[str, set[type]] = {"string": {str}, "bool": {bool}, "int64": {int}, "float64": {int, float}}
    return next((dtype for dtype, holds in narrowest_first.items() if types <= holds), "json")
