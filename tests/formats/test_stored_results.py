"""What each format version stored still opens. The folders here are never regenerated. Their model was a script."""

import json
import shutil
from pathlib import Path

import pytest
import tomli_w

from auditor import read_scorecard
from auditor.hub.index import Index
from auditor.journey.log import read_journey
from auditor.reports.suite.suite_folder import read_summary
from auditor.suite import read_results
from tests.support.suites import summary_of

VERSIONS = sorted(Path(__file__).parent.glob("[0-9]*"))
each_version = pytest.mark.parametrize("stored", VERSIONS, ids=lambda folder: folder.name)


@each_version
def test_a_run_opens_whole(stored):
    runs = list(stored.glob("suite/runs/*"))
    assert len(runs) == 2
    for run in runs:
        assert len(read_journey(run / "journey.jsonl")) == (run / "journey.jsonl").read_bytes().count(b"\n")
        card, written = read_scorecard(run), json.loads((run / "scorecard.json").read_bytes())
        assert (card.score, card.findings[0].quote) == (written["score"], written["findings"][0]["quote"])


@each_version
def test_a_suite_is_reported_again_with_its_findings_and_fixes(stored, cli):
    suite = shutil.copytree(stored / "suite", cli.folder / "suite")
    assert cli("report", "suite").code == 2
    for run in suite.glob("runs/*"):
        assert [(found.line, found.fix_verified) for found in read_scorecard(run).proven_defects] == [(8, True)]
        assert "+print(json.dumps(" in (run / "fix.patch").read_text()


@each_version
def test_the_dataset_index_opens(stored):
    files = {file.relative_to(stored / "dataset").as_posix(): file for file in stored.glob("dataset/**/*.jsonl")}
    rows = Index(lambda path: files[path].read_bytes() if path in files else None).rows()
    assert [(row.reader, row.score, row.verdict) for row in rows] == [("agent", 79, "fails"), ("literal", 45, "fails")]


@each_version
def test_a_summary_opens_whole(stored):
    summary, written = read_summary(stored / "suite"), json.loads((stored / "suite/summary.json").read_bytes())
    assert (summary.verdict, summary.exit_code, [run.verdict for run in summary.runs]) == ("fails", 2, ["fails"] * 2)
    assert holds(summary.model_dump(mode="json")["cells"], written["cells"])


def holds(opened, written):
    """True if all that was written is there. Later releases may add keys."""
    if isinstance(written, dict):
        return all(holds(opened[key], value) for key, value in written.items())
    if isinstance(written, list):
        return len(opened) == len(written) and all(map(holds, opened, written))
    return opened == written


def test_a_summary_of_format_1_never_reads_as_passed(tmp_path):
    written = json.loads((VERSIONS[0] / "suite/summary.json").read_bytes())
    clean = written | {"exit_code": 0, "cells": [cell | {"findings": []} for cell in written["cells"]]}
    (tmp_path / "summary.json").write_text(json.dumps(clean))
    summary = read_summary(tmp_path)
    assert {each.verdict for each in (summary, *summary.cells, *summary.runs)} == {"not_verified"}


@each_version
def test_a_comparison_takes_the_steps_from_the_journeys_and_changes_no_file(stored, cli):
    suite = shutil.copytree(stored / "suite", cli.folder / "suite")
    before = {file: file.read_bytes() for file in suite.rglob("*.json*")}
    for folder in (suite, suite / "runs/notes-literal-1"):
        assert [tally.step.outcome for tally in read_results(folder).summary.cells[-1].steps][-1] == "failed"
    compared = cli("compare", "suite", "suite")
    assert (compared.code, compared.stdout.splitlines()[0]) == (0, "Fails → Fails: no regression shown")
    assert {file: file.read_bytes() for file in suite.rglob("*.json*")} == before


@each_version
def test_shards_are_merged_into_todays_format(stored, cli):
    for index in (1, 2):
        summary = shutil.copytree(stored / "suite", cli.folder / f"shard-{index}") / "summary.json"
        summary.write_text(json.dumps(json.loads(summary.read_bytes()) | {"shard": {"index": index, "count": 2}}))
    merged = cli("merge", "shard-1", "shard-2")
    assert (merged.code, [cell["verdict"] for cell in summary_of(merged.folder)["cells"]]) == (2, ["fails"] * 2)
    assert json.loads(merged.read("runs/notes-literal-1/scorecard.json"))["steps"]


@each_version
def test_a_run_is_resumed_without_being_made_again(stored, cli):
    run = shutil.copytree(stored / "suite/runs/notes-literal-1", cli.folder / "audit-results")
    start, read, *_ = read_journey(run / "journey.jsonl")
    tables = start.audit.model_dump(mode="json", exclude_defaults=True)
    tables["runtime"].pop("max_steps", None)  # The audit left it to the default of its day.
    cli.write("audit.toml", tomli_w.dumps(tables))
    cli.write("quickstart.md", read.page.source)
    card = cli("run", "audit.toml", "--resume", "--fail-under", 50).card
    assert (card["run_id"], card["verdict"], card["fail_under"]) == (start.run_id, "fails", 50)


def test_a_missing_step_that_release_0_1_0_proved_by_trying_it_is_still_proven(cli):
    run = shutil.copytree(Path(__file__).parent / "runs-of-1/missing-step", cli.folder / "audit-results")
    assert '"type":"steps_tried"' in (run / "journey.jsonl").read_text()
    outcome = cli("report", "audit-results")
    assert (outcome.code, outcome.card["score"], outcome.findings) == (4, 79, [("docs", True, 8)])
    [finding] = outcome.card["findings"]
    assert finding["kind"] == "missing_prerequisite"
    assert "mkdir store" in finding["suggestion"]
