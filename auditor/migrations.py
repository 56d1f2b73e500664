"""Brings stored results up to today's formats as they are read. The files stay as they are."""

import re
import zlib
from collections import Counter
from typing import Any

from auditor.reasons import SENTENCES, Guess, Reason

Json = dict[str, Any]

_NO_VERDICT_THEN = "It was stored by release 0.1.0, which gave no verdict."
NO_VERDICT = f"{_NO_VERDICT_THEN} `readiness-audit report` gives it one."
_REWORDED = {
    "it watches files until it is stopped": Reason.NEVER_ENDS,
    "the page marks it as not to be run": Reason.OWNER_SKIP,
}


def upgrade_scorecard(card: Json) -> Json:
    """Upgrades a format 1 scorecard. It has no step outcomes, so its verdict can be `fails` but never `passed`."""
    if card.get("schema_version") != 1:
        return card
    findings = [upgrade_finding(finding) for finding in card["findings"]]
    fails = card["status"] != "invalid" and any(finding["fails"] for finding in findings)
    return card | {
        "schema_version": 2,
        "verdict": "fails" if fails else "not_verified",
        "verdict_reason": "" if fails else card.get("invalid_reason") or NO_VERDICT,
        "findings": findings,
    }


def upgrade_finding(finding: Json) -> Json:
    """Upgrades a format 1 finding."""
    fails = bool(finding.get("proven")) and finding["blame"] == "docs"
    return finding | {"fails": fails}


def upgrade_summary(summary: Json) -> Json:
    """Upgrades a format 1 summary. A run fails if it has a proven defect, and is otherwise not verified."""
    if summary.get("schema_version") != 1:
        return summary
    tallies = [tally for cell in summary["cells"] for tally in cell["findings"]]
    failing = {path for tally in tallies if upgrade_finding(tally["finding"])["fails"] for path in tally["runs"]}
    runs = [run | {"verdict": "fails" if run["path"] in failing else "not_verified"} for run in summary["runs"]]
    return summary | {
        "schema_version": 2,
        "verdict": "fails" if failing else "not_verified",
        "cells": [_upgrade_cell(cell, runs) for cell in summary["cells"]],
        "runs": runs,
    }


def _upgrade_cell(cell: Json, runs: list[Json]) -> Json:
    verdicts = Counter(run["verdict"] for run in runs if run["cell"] == cell["name"])
    return cell | {
        "verdict": "fails" if verdicts["fails"] else "not_verified",
        "verdict_reason": "" if verdicts["fails"] else NO_VERDICT,
        "verdicts": verdicts,
        "findings": [tally | {"finding": upgrade_finding(tally["finding"])} for tally in cell["findings"]],
    }


def upgrade_row(row: Json) -> Json:
    """Upgrades a format 1 row of the dataset's index, giving it the same verdict as its scorecard."""
    if row.get("index_version") != 1:
        return row
    fails = row.get("status") != "invalid" and row.get("proven_defects")
    return row | {
        "index_version": 2,
        "verdict": "fails" if fails else "not_verified",
        "verdict_reason": None if fails else row.get("invalid_reason") or _NO_VERDICT_THEN,
    }


def upgrade_event(event: Json) -> Json:
    """Upgrades a format 1 journey event, turning its sentences and conclusions into today's facts."""
    match event["type"]:
        case "run_started":
            return event | {"schema_version": 2}
        case "patch_verified":
            return event | {"still_failing": list(map(_failure, event.get("still_failing", [])))}
        case "steps_tried":
            return _only(event, "id at sandbox failed") | _steps_as_a_fix(event["steps"], passed=event["passed"])
        case "instruction_tried":
            old = event["attempt"]
            attempt = _only(old, "outcome events urls") | {
                "step": _step(old["instruction"]),
                "why": _why(old["reason"]),
            }
            failure = old["failure"] and _failure(old["failure"])
            return event | {"type": "step_tried", "attempt": attempt | {"failure": failure}}
    return event


def _steps_as_a_fix(steps: list[Json], *, passed: bool) -> Json:
    """A trial with no steps was a repeat of the failure, and is no cure whichever way it went."""
    changes = [
        {"kind": "file" if each["path"] else "step", "new": each["text"], **_only(each, "path event")} for each in steps
    ]
    return {
        "type": "fix_tried",
        "summary": "Add the reader's own steps." if steps else "Change nothing.",
        "changes": changes or [{"kind": "step", "new": ""}],
        "problem": "the step failed." if not passed else "" if steps else "the step passed by itself.",
        "refutes": passed != bool(steps),
    }


def _step(old: Json) -> Json:
    kept = "kind page line end_line text path lines language block section shown warning placeholder edit scratch"
    return _only(old, f"{kept} implied packages whole fresh") | {
        "id": f"{old['page']}:{old['line']}:{old['kind']}:{zlib.crc32(old['text'].encode())}",
        "skip": _why(old["skip_reason"]),
        "guess": Guess.UNKNOWN if old["guess"] else None,
    }


def _failure(old: Json) -> Json:
    found = "missing_import" if " " in old["correction"] else "similar_program"
    return _only(old, "page line end_line quote error symptom held_back") | {found: old["correction"]}


def _only(record: Json, keys: str) -> Json:
    return {key: record[key] for key in keys.split()}


def _why(sentence: str) -> Json | None:
    if not sentence:
        return None
    if sentence in _REWORDED:
        return {"reason": _REWORDED[sentence], "detail": "the page"}
    for reason, template in SENTENCES.items():
        if template != "{}" and (found := re.fullmatch("(.*)".join(map(re.escape, template.split("{}"))), sentence)):
            return {"reason": reason, "detail": "".join(found.groups())}
    return {"reason": Reason.OTHER, "detail": sentence}
