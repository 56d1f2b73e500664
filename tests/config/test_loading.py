from pathlib import Path

import pytest

from auditor.config import load_audit
from auditor.config.adhoc import audit_of_page
from auditor.errors import UsageError

TARGET = """
[target]
name = "Café SDK"
docs_url = "https://docs.acme.dev"
task = "Make a widget."
success_criteria = ["app.py exists"]
validation_commands = ["test -f app.py"]
"""
FULL = """
[target]
name = "Acme SDK quickstart"
docs_url = "https://docs.acme.dev"
repository_url = "https://github.com/acme/sdk.git"
task = "Build a minimal app that creates and retrieves one widget."
success_criteria = ["app.py exists", "the smoke test exits zero"]
validation_commands = ["test -f app.py", "python app.py"]
allowed_web_origins = ["https://docs.acme.dev"]

[runtime]
reader = "agent"
model_id = "openai/gpt-oss-120b"
inference_provider = "cerebras"
agent_persona = "new_developer"
max_steps = 18
docker_image = "python:3.12-bookworm"
sandbox_backend = "docker"
hf_sandbox_flavor = "cpu-basic"
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8", **overrides):
        file = tmp_path / "my audit.toml"
        file.write_bytes(text.encode(encoding))
        return load_audit(file, **overrides)

    return load


def test_every_documented_key_is_taken(load):
    audit = load(FULL)
    assert audit.runtime.docker_image == "python:3.12-bookworm"
    assert audit.target.origins == {"https://docs.acme.dev"}


@pytest.mark.parametrize("example", sorted((Path(__file__).parents[2] / "examples").rglob("*.toml")), ids=str)
def test_the_examples_are_valid(example):
    assert not load_audit(example).is_check


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TARGET + "[runtime]\nmax_step = 3", "runtime.max_step: unknown key; did you mean max_steps?"),
        (TARGET.replace("docs_url", "doc_url"), "target.doc_url: unknown key; did you mean docs_url?"),
        (TARGET + "max_steps = 3", "target.max_steps: unknown key; it belongs under [runtime]"),
        (TARGET.replace("[target]", "[Target]"), "Target: unknown key; did you mean target?"),
        (
            TARGET + "[[target.blocks]]\ncontaining = 'x'\nskipp = true",
            "blocks[0].skipp: unknown key; did you mean skip",
        ),
        (TARGET.replace('["test -f app.py"]', '["a", "b"]'), "success_criteria has 1 and validation_commands has 2"),
        (TARGET.replace('["test -f app.py"]', '"a"'), "target.validation_commands: expected a list"),
        (TARGET.replace("https://", "ftp://"), "target.docs_url: 'ftp://docs.acme.dev' is not a web address"),
        (TARGET.replace("https://", "http://"), "target.docs_url: 'http://docs.acme.dev' must use https"),
        (TARGET.replace("https://", "https://me:pw@"), "target.docs_url: a URL must not hold a user name"),
        (TARGET.replace(".dev", ".dev:port"), "target.docs_url: "),
        (TARGET.replace("https://", ""), "target.docs_url: there is no file or folder"),
        (TARGET.replace("task =", "# task ="), "target.task: is missing"),
        (TARGET.split("success")[0], "target.validation_commands: is missing"),
        (TARGET + "repository_ref = 'main'", "repository_ref needs a repository_url"),
        (TARGET + "[runtime]\nreader = 'robot'", "runtime.reader: expected 'agent'"),
        (TARGET + "[runtime]\nmax_steps = 0", "runtime.max_steps: expected greater than or equal to 1"),
        (TARGET + "[runtime]\nenv = {ACME_API_KEY = 'x'}", 'name it in secrets = ["ACME_API_KEY"]'),
        (TARGET + "[runtime]\nsecrets = ['K']\nnetwork = 'public'", 'secrets rule out network = "public"'),
        (TARGET + "[runtime]\nallowed_hosts = ['https://a.dev']", "runtime.allowed_hosts[0]: "),
        (TARGET + "[runtime]\nmodel_base_url = 'https://a.dev'\nmodel_api_key_env = 'HF_TOKEN'", "cannot be HF_TOKEN"),
        (FULL + "network = 'none'", 'target.repository_url cannot be cloned with network = "none"'),
        (FULL + "secrets = ['K']", 'needs allowed_hosts = ["github.com"]'),
        (TARGET + "oops", "not valid TOML"),
        ("", "target: is missing"),
    ],
)
def test_a_mistake_gets_one_message_that_names_its_key(load, text, message):
    with pytest.raises(UsageError) as refusal:
        load(text)
    assert message in str(refusal.value)
    assert "\n" not in str(refusal.value)


def test_a_secret_pasted_in_place_of_its_name_is_not_repeated(load):
    with pytest.raises(UsageError) as refusal:
        load(TARGET + "[runtime]\nsecrets = ['sk-live-1234567890']")
    assert "1234567890" not in str(refusal.value)


def test_the_repositorys_host_is_in_reach_of_the_clone(load):
    assert load(FULL + "network = 'packages'\nallowed_hosts = ['a.dev']").allowed_hosts == ("a.dev", "github.com")


def test_secrets_narrow_the_default_network(load):
    assert load(TARGET + "[runtime]\nsecrets = ['ACME_KEY']").runtime.network == "packages"


@pytest.mark.parametrize(
    "as_typed",
    [
        lambda text: "\ufeff" + text,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" = ", "\t=\t"),
        lambda text: text.replace('"docker"', '"Docker"').replace('"new_developer"', '"NEW_DEVELOPER"'),
        lambda text: text.replace("https://docs.acme.dev", "HTTPS://Docs.Acme.DEV/"),
        lambda text: text.replace("https://docs.acme.dev", " https://docs.acme.dev:443 "),
    ],
)
def test_a_file_as_people_save_it_is_the_same_audit(load, as_typed):
    assert load(as_typed(FULL)).digest == load(FULL).digest


def test_another_encoding_is_named_as_the_cause(load):
    with pytest.raises(UsageError, match="save it as UTF-8"):
        load(TARGET, encoding="utf-16")


def test_local_docs_are_found_from_the_toml(load, tmp_path):
    (tmp_path / "get started.md").touch()
    audit = load(TARGET.replace("https://docs.acme.dev", "get started.md#install"))
    assert audit.docs_path(tmp_path) == tmp_path / "get started.md"


def test_an_override_replaces_the_files_key(load):
    assert load(FULL, reader="literal", sandbox_backend=None).runtime.reader == "literal"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "all"}, "--network: "),
        ({"env": ["A"]}, "--env: "),
        ({"sandbox": "host"}, "--sandbox: "),
        ({"env": ["API_KEY=1"]}, "--env: API_KEY looks like a credential. Export it and use --secret"),
    ],
)
def test_a_bad_option_is_named_as_it_was_typed(options, message):
    with pytest.raises(UsageError, match=f"^{message}"):
        audit_of_page("https://docs.acme.dev", **options)
