"""What the Runs tab is given, and what it makes of it."""

import pytest

from auditor.errors import AuditError
from auditor.reports.folder import holding, set_aside_earlier_run
from auditor.reports.suite.suite_folder import write_summary
from auditor.space import listing
from auditor.space.run_store import LocalRunStore, PublishedRunStore
from tests.hub.runs import DATASET, write_run
from tests.support.audits import REPOSITORY
from tests.support.suites import card, results


def cut_short(folder):
    """Leaves what a run has before its end."""
    for file in (folder / "scorecard.json", *folder.glob("report.*")):
        file.unlink()
    journey = folder / "journey.jsonl"
    journey.write_text("".join(journey.read_text().splitlines(keepends=True)[:-1]))
    return folder


def test_a_run_with_no_end_is_running_while_it_holds_its_folder_and_killed_after(tmp_path):
    store, folder = LocalRunStore(tmp_path), cut_short(write_run(tmp_path / "one"))
    with holding(folder):
        [running] = store.load().runs
    [killed] = store.load().runs
    assert [listing.cells_of(run).result for run in (running, killed)] == ["Running", "Not verified"]
    assert listing.selection([running, killed], "Worst first", "killed") == [killed]
    assert "the journey stops before its end" in store.report_of(killed.key)


def test_a_link_stays_with_its_run_when_a_later_run_takes_the_folder(tmp_path):
    store = LocalRunStore(write_run(tmp_path, "earlier"))
    [earlier] = store.load().runs
    set_aside_earlier_run(tmp_path)
    write_run(tmp_path, "later")
    assert store.folder_of(earlier.key) == tmp_path / "previous/earlier"


def test_runs_stored_in_format_1_are_listed_and_reported_with_a_verdict():
    store = LocalRunStore(REPOSITORY / "tests/formats/1")
    runs = listing.selection(store.load().runs, "Worst first", verdict="Fails")
    assert [listing.cells_of(run).score for run in runs] == ["45/100", "79/100"]
    assert "<title>Fails" in store.report_of(runs[0].key)


def test_a_run_published_in_format_1_is_listed_and_reported_with_a_verdict(hub_server):
    stored, dataset = REPOSITORY / "tests/formats/1", hub_server.create("dataset", DATASET)
    dataset.commit({"data/runs.jsonl": (stored / "dataset/data/runs.jsonl").read_bytes()})
    store = PublishedRunStore(DATASET, lambda: 0, lambda: 0)
    [run] = listing.selection(store.load().runs, "Worst first", "literal", "Fails")
    with pytest.raises(AuditError):
        store.report_of(run.key)
    files = (stored / "suite/runs/notes-literal-1").iterdir()
    dataset.commit({f"{run.row.path}/{file.name}": file.read_bytes() for file in files})
    assert "<title>Fails" in store.report_of(run.key)
    assert store.report_of("not-listed") is None


def test_variants_models_and_tasks_are_told_apart_in_the_table_and_the_plot(tmp_path):
    summary = results(plain=[card()], skill=[card()]).summary
    plain, skill = (cell.model_copy(update={"reader": "agent · small"}) for cell in summary.cells)
    cells = plain, skill.model_copy(update={"variant": "with-skill"})
    write_summary(tmp_path, summary.model_copy(update={"cells": cells}))
    for path in ("runs/plain-1", "runs/skill-1", "runs/skill-2", "runs/skill-2/previous/retried"):
        write_run(tmp_path / path, runtime={"model_id": "small"})
    write_run(tmp_path / "app-runs/large", runtime={"model_id": "large"})
    write_run(tmp_path / "app-runs/easier", runtime={"model_id": "large"}, task="Do nothing.")
    runs = LocalRunStore(tmp_path).load().runs
    assert len(listing.selection(runs, "Worst first", "with-skill")) == 3
    assert [(label.partition(" (task ")[0], len(own)) for label, own in listing.history_of(runs, runs, "Acme")] == [
        ("agent · large", 1),
        ("agent · large", 1),
        ("agent · small", 1),
        ("agent · small · with-skill", 3),
    ]
