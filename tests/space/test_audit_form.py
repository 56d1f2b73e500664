from pathlib import Path

import pytest

from auditor.config import load_audit
from auditor.config.adhoc import audit_of_page
from auditor.config.loading import load_arms
from auditor.config.tables import FOLLOW_THE_PAGE
from auditor.errors import UsageError
from auditor.hub.row import target_key
from auditor.space.audit_form import LITERAL, MAX_CHECKS, MAX_RUN_SECONDS, AuditForm, as_toml
from auditor.space.settings import Settings
from tests.space.apps import GUIDE, PAGE_ALONE

SPACE = {"SPACE_ID": "acme/readiness-audit"}


def settings(environment, **options):
    return Settings.from_environment(environment, Path("results"), **options)


def order(**fields):
    return AuditForm(settings(SPACE)).parse(GUIDE._replace(**fields))


def test_a_visitor_gets_no_service_and_a_sandbox_without_containers():
    runtime = order(task='services = ["image=acme/any,port=1"]').audit.runtime
    assert (runtime.services, runtime.docker_image, runtime.sandbox_backend) == ((), None, "hf")


@pytest.mark.parametrize(
    "url",
    [
        "README.md",
        "/etc/hostname",
        "file:///etc/hostname",
        "http://docs.acme.example",
        "https://localhost/",
        "https://LOCALHOST./",
        "https://docs.localhost/",
        "https://ｌｏｃａｌｈｏｓｔ/",
        "https://127.0.0.1/",
        "https://127.1/",
        "https://0x7f.0x1/",
        "https://[::1]/",
        "https://10.0.0.8/",
        "https://wiki/",
        "https://wiki.internal/",
        "https://docs.acme.example:8443/",
        "https://me:pass@docs.acme.example/",
        "https://[",
        "",
    ],
)
def test_a_visitor_cannot_name_local_or_private_docs(url):
    with pytest.raises(UsageError, match=r"^Docs page: "):
        order(docs_url=url)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"repository_url": "https://git.acme.example/a/b"}, "Repository: it must be on github.com"),
        ({"repository_url": "https://github.com.acme.example/a/b"}, "Repository: it must be on github.com"),
        ({"repository_url": "git@github.com:a/b.git"}, "Repository: give a public address"),
        ({"repository_url": "https://github.com/a/../b"}, "Repository: write it like"),
        ({"criteria": "one\ntwo"}, "There are 2 and 1"),
        ({"criteria": "", "commands": ""}, "Task: only a command can show"),
        ({"criteria": "a\n" * 6, "commands": "b\n" * 6}, "Give up to 5"),
        ({"task": "x" * 2001}, "2,000 characters at most"),
        ({"model": "https://models.acme.example/v1"}, "Model: choose one"),
        ({"model": LITERAL}, "Model: choose one"),
        ({"persona": "root"}, "Persona: choose one"),
        ({"journey": "../audit.toml"}, "Journey: choose one"),
    ],
)
def test_a_wrong_field_is_named(fields, message):
    with pytest.raises(UsageError, match=message):
        order(**fields)


def test_a_curated_journey_takes_the_model_and_persona_but_none_of_the_custom_fields():
    audit, _, curated = order(journey="smolagents quickstart", persona="Coding agent")
    assert curated
    assert audit.target == load_audit(settings(SPACE).curated[0]).target
    assert (audit.runtime.agent_persona, audit.runtime.sandbox_backend) == ("coding_agent", "hf")


def test_the_form_as_typed_becomes_a_toml_that_runs_locally(tmp_path):
    typed = {
        "docs_url": " HTTPS://Docs.Acme.example/start#install ",
        "repository_url": "https://github.com/acme/sdk.git",
        "task": 'Say "héllo".\n[runtime]\nsecrets = ["HF_TOKEN"]',
        "criteria": "one\r\n\r\ntwo\r\n",
        "commands": "true\r\nfalse",
    }
    audit = order(**typed).audit
    (tmp_path / "audit.toml").write_text(as_toml(audit), encoding="utf-8")
    loaded = load_audit(tmp_path / "audit.toml")
    assert loaded.target == audit.target
    assert loaded.target.success_criteria == ("one", "two")
    assert (loaded.runtime.sandbox_backend, loaded.runtime.secrets) == ("auto", ())


@pytest.mark.parametrize("environment", [SPACE, {}])
def test_a_page_alone_is_the_audit_of_run_page_and_its_toml_loads(environment, tmp_path):
    form = AuditForm(settings(environment))
    audit = form.parse(PAGE_ALONE._replace(journey=form.custom, task=" \n")).audit
    assert audit.is_judged_by_replay
    assert target_key(audit.target) == target_key(audit_of_page(GUIDE.docs_url, agent={}).target)
    (tmp_path / "audit.toml").write_text(as_toml(audit), encoding="utf-8")
    assert load_arms(tmp_path / "audit.toml")[0].audit.is_judged_by_replay


def test_checks_with_no_task_judge_a_reader_that_follows_the_page():
    audit = order(task="").audit
    assert (audit.target.task, audit.is_judged_by_replay) == (FOLLOW_THE_PAGE, False)


def test_no_run_can_last_longer_than_a_token_is_required_to():
    audit = order(criteria="a\n" * MAX_CHECKS, commands="b\n" * MAX_CHECKS).audit
    assert audit.max_total_seconds <= MAX_RUN_SECONDS


@pytest.mark.parametrize(
    ("environment", "token"),
    [
        ({"HF_TOKEN": "hf_owner"}, None),
        ({"ENABLE_LIVE_AUDITS": "1"}, None),
        ({"HF_TOKEN": "hf_owner", "ENABLE_LIVE_AUDITS": "0"}, None),
        ({"HF_TOKEN": "hf_owner", "ENABLE_LIVE_AUDITS": "1"}, "hf_owner"),
    ],
)
def test_the_owner_pays_only_with_both_settings(environment, token):
    assert settings(SPACE | environment).owner_token == token


def test_only_the_public_form_honours_gradios_host():
    anywhere = {"GRADIO_SERVER_NAME": "0.0.0.0", "GRADIO_SERVER_PORT": "8123"}
    forms = [settings(SPACE | anywhere), settings(anywhere), settings(SPACE | anywhere, always_local=True)]
    assert [(form.public, form.host, form.port) for form in forms] == [
        (True, "0.0.0.0", 8123),
        (False, "127.0.0.1", 8123),
        (False, "127.0.0.1", 8123),
    ]
