import json
import tomllib

import jsonschema
import pytest

from auditor.errors import UsageError
from auditor.suite import plan_suite
from auditor.suite.suite_plan import configs_of, parse_shard, slots_of
from tests.support.audits import REPOSITORY
from tests.support.suites import HELLO, write_audit

SCHEMA = json.loads((REPOSITORY / "schemas/audit.schema.json").read_bytes())
MATRIX = {"reader": ["Agent", "literal"], "model_id": ["a/one", "a/two"]}


def arms(plan):
    return [cell.arm for cell in plan.outline.cells]


def test_a_matrix_gives_every_combination_but_the_literal_reader_once(cli):
    file = write_audit(cli, matrix=MATRIX)
    assert arms(plan_suite([file])) == ["agent · a/one", "agent · a/two", "literal"]
    assert arms(plan_suite([file], reader="agent")) == ["agent · a/one", "agent · a/two"]


def test_a_key_in_the_toml_is_in_no_label_or_folder_name(cli):
    key = "sk-" + "q1" * 12
    matrix = {"setup_commands": [[f"login {key}"], ["true"]]}
    file = write_audit(cli, target={"name": f"Acme {key}"}, matrix=matrix, variants=[{"name": key}])
    assert "q1q1" not in plan_suite([file]).outline.model_dump_json()


def test_variants_run_beside_the_audit_as_written(cli):
    cli.write("next.md", HELLO)
    variants = [{"name": "preview", "docs_url": "next.md", "runtime": {"max_steps": 3}}, {"name": "No-Docs"}]
    file = write_audit(cli, runtime={"reader": "agent"}, variants=[*variants, {"name": "production"}])
    plan = plan_suite([file])
    production, preview, no_docs = plan.outline.cells
    assert [cell.baseline for cell in plan.outline.cells] == [None, production.name, production.name]
    assert (production.variant, production.no_docs, no_docs.no_docs) == ("production", False, True)
    assert (plan.audits[preview.name].target.docs_url, plan.audits[preview.name].runtime.max_steps) == ("next.md", 3)
    jsonschema.validate(tomllib.loads(file.read_text()), SCHEMA)


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"matrix": {"models": ["a"]}}, "matrix.models: unknown key; did you mean model_id?"),
        ({"matrix": {"reader": "agent"}}, "matrix.reader: expected a list"),
        ({"matrix": {"reader": []}}, "hello.toml: matrix.reader: is empty"),
        ({"matrix": {"max_steps": [3, 0]}}, "matrix.max_steps: expected greater than or equal to 1"),
        ({"matrx": {}}, "did you mean matrix?"),
        ({"variants": [{"name": "a", "max_steps": 3}]}, "it belongs under [variants.runtime]"),
        ({"variants": [{"name": "a", "runtime": {"max_step": 3}}]}, "variant a: runtime.max_step: unknown key"),
        ({"variants": [{"docs_url": "a.md"}]}, "variants[0].name: is missing"),
    ],
)
def test_a_wrong_table_is_refused_by_the_command_and_by_the_schema(cli, tables, message):
    file = write_audit(cli, **tables)
    with pytest.raises(UsageError) as refusal:
        plan_suite([file])
    assert message in str(refusal.value)
    assert not jsonschema.Draft202012Validator(SCHEMA).is_valid(tomllib.loads(file.read_text()))


def test_a_folder_gives_its_audits_once_each_and_in_one_order(cli):
    files = [write_audit(cli, name, target={"name": "Same"}) for name in ("b", "a")]
    cli.write("pyproject.toml", '[project]\nname = "acme"\n')
    for named in ([cli.folder], [*files, cli.folder]):
        assert [cell.audit for cell in plan_suite(named).outline.cells] == ["Same [a.toml]", "Same [b.toml]"]
    cli.write("broken.toml", "[target")
    with pytest.raises(UsageError, match="not valid TOML"):
        plan_suite([cli.folder])


def test_names_that_look_alike_get_folders_of_their_own(cli):
    names = ["C++", "C#", "../c", "語" * 200, "語" * 201]
    plan = plan_suite([write_audit(cli, str(number), target={"name": name}) for number, name in enumerate(names)])
    assert len(plan.audits) == len(names)
    for slot in slots_of(plan.outline):
        (cli.folder / slot.path).mkdir(parents=True)


def test_shards_deal_out_every_run_once(cli):
    plan = plan_suite([write_audit(cli, matrix=MATRIX)], repeat=5)
    dealt = [slot for index in range(1, 5) for slot in slots_of(plan.for_shard(parse_shard(f"{index}/4")).outline)]
    assert sorted(dealt) == sorted(slots_of(plan.outline))


@pytest.mark.parametrize("text", ["0/2", "3/2", "2", "a/b", "1/0"])
def test_a_shard_is_counted_from_one(text):
    with pytest.raises(UsageError, match="I/N"):
        parse_shard(text)


def test_a_reader_of_a_matrix_that_cannot_honour_a_key_keeps_its_row_with_the_reason(cli):
    cli.write("AGENTS.md", "Be brief.")
    runtime = {"agents_md": "AGENTS.md", "reader_command": "true"}
    file = write_audit(cli, runtime=runtime, matrix={"reader": ["command", "codex", "agent", "literal"]})
    plan = plan_suite([file])
    assert len(plan.outline.cells) == 4
    assert [
        (plan.audits[name].runtime.reader, "cannot use agents_md" in why) for name, why in plan.obstacles.items()
    ] == [("agent", True)]
    with pytest.raises(UsageError, match="cannot use agents_md"):
        plan_suite([file], reader="agent")


def test_an_edit_to_an_added_file_makes_another_suite(cli):
    file = write_audit(cli, runtime={"template": "starter"})
    cli.write("starter/notes.txt", "one")
    before = configs_of(plan_suite([file]).outline)
    assert configs_of(plan_suite([file]).outline) == before
    cli.write("starter/notes.txt", "two")
    assert configs_of(plan_suite([file]).outline) != before
