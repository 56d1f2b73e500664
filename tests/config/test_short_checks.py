import json
import re
import tomllib

import jsonschema
import pytest

from auditor.bundled import examples
from auditor.config import Audit, parse_audit
from auditor.errors import UsageError
from auditor.schemas import audit_schema
from tests.support.audits import REPOSITORY

TARGET = '[target]\nname = "A"\ndocs_url = "a.md"\nsuccess_criteria = ["done"]\nvalidation_commands = [{}]\n'
URL = 'url = "http://localhost:3000/"'


def parse(check):
    return parse_audit(tomllib.loads(TARGET.format(check)))


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ('{ run = "a", contain = "b" }', ".contain: unknown key; did you mean contains?"),
        ('{ run = "a" }', ": `contains` is missing"),
        ('{ run = "a", contains = "b", equals = "b" }', ": `equals` goes with `run` alone"),
        ('{ run = "a", contains = 3 }', ".contains: expected text in quotes"),
        ('{ run = "a", contains = " " }', ".contains: is empty"),
        ('{ start = "a" }', ": `url` is missing"),
        (f'{{ run = "a", {URL} }}', ": `url` is for a server"),
        (f'{{ run = "a", start = "a", {URL} }}', ": give either `run`"),
        ("{}", ": give either `run`"),
        ('{ start = "a", url = "localhost:3000" }', ".url: 'localhost:3000' is not an address in the sandbox"),
        ('{ start = "a", url = "http://acme.test/" }', ".url: 'http://acme.test/' is not an address in the sandbox"),
        ('{ start = "a", url = "http://localhost:99999" }', ".url: Port out of range"),
        (f'{{ start = "a", {URL}, wait_seconds = 0 }}', ".wait_seconds: expected greater than 0"),
        ("3", ": expected a command in quotes, or a table"),
        ('""', ": is empty"),
    ],
)
def test_a_mistake_gets_one_message_that_names_the_key(check, message):
    with pytest.raises(UsageError) as refusal:
        parse(check)
    assert str(refusal.value).startswith(f"target.validation_commands[0]{message}")


@pytest.mark.parametrize("check", ['{ run = "echo \\"é\\"", contains = "é" }', f'{{ start = "a", {URL} }}'])
def test_a_table_reads_as_it_was_written_and_survives_storage(check):
    audit = parse(check)
    assert str(audit.target.validation_commands[0]) == check
    assert Audit.model_validate_json(audit.model_dump_json()) == audit


@pytest.mark.parametrize("file", sorted(examples().rglob("*.toml")), ids=lambda file: file.stem)
def test_the_schema_accepts_every_example(file):
    jsonschema.validate(tomllib.loads(file.read_text(encoding="utf-8")), audit_schema())


def test_the_schema_that_validate_prints_takes_a_suite_and_refuses_half_a_check(cli):
    schema = json.loads(cli("validate", "--schema").stdout)
    rest = """
        [runtime]
        env = { MODE = "test" }
        max_cost_usd = 2
        [assertions]
        ran = ["pip install *"]
        [matrix]
        reader = ["agent", "literal"]
        [[variants]]
        name = "patient"
        runtime = { max_steps = 30 }
    """
    jsonschema.validate(tomllib.loads(TARGET.format(f'{{ start = "a", {URL}, wait_seconds = 5 }}') + rest), schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(tomllib.loads(TARGET.format('{ start = "a" }')), schema)


def test_the_examples_in_the_manual_make_one_valid_audit():
    manual = (REPOSITORY / "docs/audits.md").read_text(encoding="utf-8")
    tables = tomllib.loads("\n".join(re.findall(r"```toml\n(.*?)```", manual, re.S)))
    jsonschema.validate(tables, audit_schema())
    assert parse_audit(tables).runtime.network == "packages"
