import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest
from huggingface_hub import constants

from auditor.errors import HubError, UsageError
from auditor.hub import client, read_index
from auditor.schemas import schema_text
from auditor.stops import Stop
from tests.hub.runs import DATASET, run_ids, write_run
from tests.support.hub import Reply, landing, refusal


@pytest.fixture
def brisk(monkeypatch):
    monkeypatch.setattr(client, "FIRST_PAUSE_SECONDS", 0.001)


def test_artifacts_schema_card_and_row_go_in_one_commit(tmp_path, publish, dataset, hub_server):
    folder = write_run(tmp_path / "one")
    publication = publish([folder])
    (row,) = publication.added
    assert (dataset.commits, publication.url) == (1, f"{hub_server.url}/datasets/{DATASET}")
    for name in ("journey.jsonl", "scorecard.json", "report.md"):
        assert dataset.files[f"{row.path}/{name}"] == (folder / name).read_bytes()
    assert dataset.files["schemas/v2/scorecard.schema.json"].decode() == schema_text("scorecard.schema.json")
    assert read_index(DATASET) == [row]
    assert (row.target, row.status, row.score, row.completion_points) == ("Acme", "complete", 100, 40)
    assert (row.verdict, row.exit_code) == ("passed", 0)
    assert (row.steps_worked, row.steps_failed, row.steps_not_tested) == (1, 0, 0)
    assert (row.input_tokens, row.model_usd, row.persona, row.proven_defects) == (900, 0.25, "new_developer", 0)
    assert row.started_at == datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_publishing_again_changes_nothing(tmp_path, publish, dataset):
    folder = write_run(tmp_path / "one")
    first, second = publish([folder, folder]), publish([folder])
    assert (second.added, second.already_there) == ((), first.added)
    assert (dataset.commits, run_ids(dataset)) == (1, ["one"])


def test_sixteen_publishers_at_once_leave_sixteen_rows(tmp_path, publish, dataset, hub_server, load):
    stops = [Stop.FINISHED, Stop.SANDBOX_FAILED] * 8
    folders = [write_run(tmp_path / f"run-{number:02}", stop=stop) for number, stop in enumerate(stops)]
    rate_limit = Reply(status=429, headers={"Retry-After": "1"})
    hub_server.fail("/commit/", landing(500), 412, 409, rate_limit, 409, landing(500), 429, 412)
    with ThreadPoolExecutor(16) as pool:
        publications = list(pool.map(lambda folder: publish([folder]), folders))
    names = [folder.name for folder in folders]
    assert [row.run_id for publication in publications for row in publication.added] == names
    assert (sorted(run_ids(dataset)), dataset.commits) == (names, 16)
    table = load()
    assert sorted((row["run_id"], row["score"]) for row in table) == list(zip(names, [100, None] * 8, strict=True))
    assert all(f"{path}/report.md" in dataset.files for path in table["path"])


def test_a_commit_that_lands_but_answers_500_counts_once(tmp_path, publish, dataset, hub_server, brisk):
    hub_server.fail("/commit/", landing(500))
    assert len(publish([write_run(tmp_path / "one")]).added) == 1
    assert (dataset.commits, run_ids(dataset)) == (1, ["one"])


def test_a_run_that_a_rival_publishes_first_is_already_there(tmp_path, publish, dataset, hub_server, brisk):
    folder = write_run(tmp_path / "one")
    hub_server.fail("/commit/", lambda proceed: publish([folder]) and proceed())
    assert publish([folder]).added == ()
    assert run_ids(dataset) == ["one"]


def test_many_runs_share_commits_and_a_failure_midway_can_be_resumed(tmp_path, publish, dataset, hub_server):
    folders = [write_run(tmp_path / f"run-{number:02}") for number in range(40)]
    for folder in folders:
        (folder / "report.html").write_text("<p>Report</p>")
        (folder / "fix.patch").write_text("+fixed\n")
    hub_server.fail("/commit/", None, 403)
    with pytest.raises(HubError, match=r"403.*write access.*19 of 40 runs are published"):
        publish(folders)
    publication = publish(folders)
    assert (len(publication.added), len(publication.already_there), dataset.commits) == (21, 19, 3)
    assert run_ids(dataset) == [folder.name for folder in folders]


@pytest.mark.parametrize(
    ("faults", "message"),
    [
        ([503] * 5, r"answered 503.*Try again later"),
        ([Reply(status=429, headers={"Retry-After": "3600"})], "Try again in 60 minutes"),
        ([Reply(status=429, headers={"RateLimit": '"api";r=0;t=290'})], "Try again in 5 minutes"),
    ],
)
def test_a_failing_hub_is_explained_and_loses_nothing(tmp_path, publish, hub_server, brisk, faults, message):
    folder = write_run(tmp_path / "one")
    hub_server.fail("/commit/", *faults)
    with pytest.raises(HubError, match=message):
        publish([folder])
    assert len(publish([folder]).added) == 1


def test_a_silent_hub_is_not_waited_on_for_ever(hub_server, dataset, monkeypatch, brisk):
    monkeypatch.setattr(client, "ATTEMPT_SECONDS", 0.05)
    hub_server.route("GET", "/api/{rest*}", lambda request, rest: hub_server.closing.wait() and refusal(400, "Late"))
    with pytest.raises(HubError, match="did not answer in time"):
        read_index(DATASET)


def test_an_unreachable_hub_is_a_hub_error(monkeypatch, brisk):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setattr(constants, "ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        with pytest.raises(HubError, match=r"Could not read acme/results: .*refused"):
            read_index(DATASET)


def test_an_index_that_cannot_be_read_is_not_taken_for_an_empty_one(tmp_path, publish, dataset, hub_server):
    publish([write_run(tmp_path / "one")])
    hub_server.fail("data/runs.jsonl", 404)
    with pytest.raises(HubError):
        publish([write_run(tmp_path / "two")])
    assert run_ids(dataset) == ["one"]


def test_an_error_never_repeats_the_token(tmp_path, publish, hub_server):
    hub_server.fail("/commit/", refusal(400, f"Bad token {hub_server.token}"))
    with pytest.raises(HubError, match=r"Bad token \[redacted\]"):
        publish([write_run(tmp_path / "one")])


def test_the_machines_token_is_never_used(tmp_path, publish, dataset, hub_server, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", hub_server.token)
    for missing in (None, "", " "):
        with pytest.raises(UsageError, match="needs a Hub token"):
            publish([tmp_path], token=missing)
    assert read_index(DATASET) == []
    assert {request.token for request in hub_server.requests} == {None}


def test_a_missing_dataset_is_created_as_private(tmp_path, publish, hub_server):
    publication = publish([write_run(tmp_path / "one")], dataset="acme/new")
    assert "created as private" in publication.notes[0]
    assert len(read_index("acme/new", token=hub_server.token)) == 1
    with pytest.raises(HubError, match="401"):
        read_index("acme/new")


@pytest.mark.parametrize("name", ["results", "acme/a/b", "acme/..", "/results", "acme/my results", "acme/a?b"])
def test_a_malformed_name_is_refused(name):
    with pytest.raises(UsageError, match="OWNER/NAME"):
        read_index(name)


def test_a_failed_bucket_copy_is_a_note_and_is_made_up_next_time(tmp_path, publish, dataset, hub_server):
    folder = write_run(tmp_path / "one")
    failed = publish([folder], bucket="acme/runs")
    assert "Could not copy to the bucket acme/runs" in failed.notes[0]
    assert run_ids(dataset) == ["one"]
    bucket = hub_server.create("bucket", "acme/runs", private=True)
    assert publish([folder], bucket="acme/runs").notes == ()
    whole = {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}
    assert "pages/01-start.md" in whole
    assert bucket.files == {f"{failed.added[0].path}/{name}": content for name, content in whole.items()}


def test_a_run_that_changes_after_the_scan_is_not_sent(tmp_path, publish, dataset, hub_server):
    report = write_run(tmp_path / "one") / "report.md"
    hub_server.fail("/api/datasets/", lambda proceed: report.write_text(json.dumps(hub_server.token)) and proceed())
    with pytest.raises(UsageError, match="changed while it was being published"):
        publish([report.parent])
    assert dataset.commits == 0
