import json
from collections import Counter
from datetime import datetime
from pathlib import Path

import pytest
from huggingface_hub import RepoCard

from auditor.config import Target
from auditor.errors import UsageError
from auditor.hub import Row, read_index
from auditor.hub.index import PART_BYTES, Index
from auditor.hub.row import row_of, target_key
from auditor.reports.folder import read_scorecard
from auditor.scoring import CATEGORIES
from auditor.stops import Stop
from tests.hub.runs import DATASET, TARGET, run_ids, write_run

INDEX = "data/runs.jsonl"
VERSION_1 = Path(__file__).parents[1] / "formats/1"
CARD_OF_VERSION_1 = Path(__file__).with_name("card_of_version_1.md").read_bytes()


def test_an_index_of_invalid_runs_alone_keeps_its_types(tmp_path, publish, load):
    publish([write_run(tmp_path / "one", stop=Stop.SANDBOX_FAILED)])
    table = load()
    assert table.column_names == list(Row.model_fields)
    assert [table.features[name].dtype for name in ("score", "sandbox_usd", "backend")] == [
        "int64",
        "float64",
        "string",
    ]
    assert (table[0]["verdict"], table[0]["verdict_reason"]) == ("not_verified", "The sandbox failed.")
    assert (table[0]["score"], table[0]["started_at"]) == (None, datetime(2026, 1, 2, 3, 4, 5))


def test_each_category_of_the_rubric_has_a_column():
    assert {f"{name}_points" for name in CATEGORIES} <= set(Row.model_fields)


def test_text_stays_text(tmp_path, publish, dataset, load):
    name = 'Café <img src=x> ![a](b) "}\n{"run_id": "forged"}\u2028\x1b[31m---'
    publish([write_run(tmp_path / "one", name=name)])
    (row,) = load()
    assert row["target"] == 'Café <img src=x> ![a](b) "} {"run_id": "forged"}\ufffd---'
    assert b"img" not in dataset.files["README.md"]


def test_rows_and_columns_of_other_versions_are_kept_and_load(tmp_path, publish, dataset, load):
    (row,) = publish([write_run(tmp_path / "one")]).added
    newer = row.model_dump(mode="json") | {"index_version": 3, "run_id": "new", "joules": 1.5, "tags": ["a"]}
    theirs = f'{json.dumps(newer)}\r\n{{"run_id": "bare",  "joules": 2, "cached": true}}'.encode()
    dataset.commit({INDEX: dataset.files[INDEX] + theirs})
    publish([write_run(tmp_path / "two")])
    assert theirs in dataset.files[INDEX]
    table = load()
    assert (list(table["joules"]), table[1]["tags"], table[2]["cached"]) == ([None, 1.5, 2, None], ["a"], True)
    assert [row.run_id for row in read_index(DATASET)] == ["one", "new", "two"]


@pytest.mark.parametrize("part", [INDEX, "data/runs-0001.jsonl"])
def test_a_dataset_of_version_1_keeps_its_rows_and_schema_and_gains_the_verdict(tmp_path, publish, dataset, load, part):
    earlier, schema = (VERSION_1 / "dataset" / INDEX).read_bytes(), "schemas/v1/scorecard.schema.json"
    dataset.commit({part: earlier, "README.md": CARD_OF_VERSION_1, schema: b"{}"})
    publish([write_run(tmp_path / "one")])
    assert dataset.files[part].startswith(earlier)
    assert dataset.files[schema] == b"{}"
    assert b"- `verdict` says" in dataset.files["README.md"]
    loaded = {(row["index_version"], row["verdict"], row["score"], row["steps_worked"]) for row in load()}
    assert loaded == {(1, None, 79, None), (1, None, 45, None), (2, "passed", 100, 1)}
    assert [row.verdict for row in read_index(DATASET)] == ["fails", "fails", "passed"]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"proven_defects": 0, "score": 100}, "It was stored by release 0.1.0, which gave no verdict."),
        ({"status": "invalid", "invalid_reason": "The sandbox failed"}, "The sandbox failed"),
    ],
)
def test_a_row_of_version_1_never_reads_as_passed(change, reason):
    stored = json.loads((VERSION_1 / "dataset" / INDEX).read_bytes().splitlines()[0]) | change
    [row] = Index({INDEX: json.dumps(stored).encode()}.get).rows()
    assert (row.verdict, row.verdict_reason, row.score) == ("not_verified", reason, stored["score"])


def test_a_suite_of_version_1_is_published_as_it_was_stored(publish, dataset):
    rows = publish([VERSION_1 / "suite"], public=True).added
    assert [(row.verdict, row.score, row.rubric_version) for row in rows] == [("fails", 79, 1), ("fails", 45, 1)]
    assert json.loads(dataset.files[f"{rows[0].path}/scorecard.json"])["schema_version"] == 1


def test_a_damaged_line_is_kept_and_stops_nothing(tmp_path, publish, dataset):
    dataset.commit({INDEX: b'{"run_id": \xff\n[]\n'})
    publish([write_run(tmp_path / "one")])
    assert dataset.files[INDEX].startswith(b'{"run_id": \xff\n[]\n')
    assert len(read_index(DATASET)) == 1


def test_the_owners_words_and_declarations_stay_in_the_card(tmp_path, publish, dataset, load):
    metadata = "license: mit\ndataset_info:\n  features:\n  - name: labels\n    list: string"
    dataset.commit({"README.md": f"\ufeff---\n{metadata}\n---\n# Our results\n".replace("\n", "\r\n").encode()})
    publish([write_run(tmp_path / "one")])
    card = RepoCard(dataset.files["README.md"].decode())
    assert (card.data["license"], card.text.strip()) == ("mit", "# Our results")
    assert load().column_names == ["labels", *Row.model_fields]


def test_a_dataset_of_other_data_is_left_alone(tmp_path, publish, dataset):
    dataset.commit({"README.md": b"---\nconfigs:\n- config_name: default\n  data_files: cats.csv\n---\n"})
    with pytest.raises(UsageError, match="other data"):
        publish([write_run(tmp_path / "one")])
    assert dataset.commits == 1


def test_a_full_index_continues_in_a_new_part(tmp_path, publish, dataset, load):
    first = write_run(tmp_path / "one")
    (row,) = publish([first]).added
    fillers = [f"filler-{number}" for number in range(PART_BYTES // len(dataset.files[INDEX]))]
    lines = [dataset.files[INDEX].replace(b'"one"', f'"{run_id}"'.encode()) for run_id in fillers]
    dataset.commit({INDEX: b"".join([dataset.files[INDEX], *lines])})
    publish([write_run(tmp_path / "two")])
    assert publish([first, write_run(tmp_path / "three")]).already_there == (row,)
    assert len(dataset.files[INDEX].splitlines()) == 2
    assert run_ids(dataset) == [row.run_id for row in read_index(DATASET)] == ["one", *fillers, "two", "three"]
    assert sorted(load()["run_id"]) == sorted(run_ids(dataset))


def test_ten_thousand_runs_stay_within_the_hubs_limits(tmp_path):
    card, target = read_scorecard(write_run(tmp_path / "one")), Target(**TARGET)
    rows = [row_of(card.model_copy(update={"run_id": f"20260102-030405-{n:08x}"}), target) for n in range(10_000)]
    files = {}
    for start in range(0, len(rows), 100):
        files |= Index(files.get).files_adding(rows[start : start + 100])
    assert max(map(len, files.values())) <= PART_BYTES < 10_000_000
    assert Index(files.get).rows() == rows
    assert max(Counter(row.path.rpartition("/")[0] for row in rows).values()) < 100


@pytest.mark.parametrize(
    ("change", "same"),
    [
        ({"name": "Renamed"}, True),
        ({"docs_url": "https://DOCS.acme.example/start/"}, True),
        ({"docs_url": "https://docs.acme.example/start#node"}, False),
        ({"validation_commands": ["true"]}, False),
        ({"task": "Do nothing."}, False),
    ],
)
def test_a_targets_key_follows_its_page_and_task(change, same):
    assert (target_key(Target(**TARGET | change)) == target_key(Target(**TARGET))) is same


def test_two_projects_readmes_are_two_targets():
    assert len({target_key(Target(name=name, docs_url="README.md")) for name in ("Acme", "Other")}) == 2
