"""Services as an audit names them, and as a page starts them."""

import tomllib

import pytest

from auditor.config import Runtime
from auditor.config.adhoc import audit_of_page
from auditor.config.plan_file import PlanFile
from auditor.config.service_spec import client_variables
from auditor.errors import UsageError
from auditor.plan.plan_text import plan_text
from auditor.plan.service_steps import wanted_services
from auditor.reasons import Reason
from tests.support.replays import fence, plan_of

PAGE = "https://docs.example.test"
FORMS = {
    "Redis": {"name": "redis"},
    "postgres:16,env=POSTGRES_DB=a,b": {"name": "postgres", "image": "postgres:16", "env": {"POSTGRES_DB": "a,b"}},
    "image=mongo:7,port=27017,writable=/var/log": {"image": "mongo:7", "port": 27017, "writable": ["/var/log"]},
    "api,command=A=1 python mock.py --ids 1,2,port=80": {
        "name": "api",
        "command": "A=1 python mock.py --ids 1,2",
        "port": 80,
    },
}


def wanted(*commands, given=()):
    steps = plan_of("".join(fence(command, "sh") for command in commands)).steps
    return wanted_services(Runtime(services=given).services, steps)


@pytest.mark.parametrize(("text", "table"), FORMS.items())
def test_the_option_and_the_table_say_the_same(text, table):
    (spec,) = audit_of_page(PAGE, services=[text]).runtime.services
    assert Runtime(services=[table]).services == Runtime(services=[spec.as_option]).services == (spec,)


@pytest.mark.parametrize("texts", [["redis"], list(FORMS), list(FORMS)[1:]])
def test_a_plan_file_keeps_them(tmp_path, texts):
    file = PlanFile.of_audit(audit_of_page(PAGE, services=texts), [PAGE], tmp_path)
    assert PlanFile.model_validate(tomllib.loads(plan_text(file, []))) == file


@pytest.mark.parametrize(
    ("texts", "words"),
    [
        (["mysql"], "'mysql' is no known service"),
        (["mongo:7"], "image=NAME,port=N"),
        ([""], "write redis, postgres"),
        (["image=mongo"], "give the port"),
        (["redis,port=70000"], "65535"),
        (["redis,port=six"], "whole number"),
        (["redis,env=A"], "env=NAME=value"),
        (["redis,args='open"], "not closed"),
        (["image=a,command=b,port=1"], "takes no image"),
        (["command=echo (,port=1"], "Bash cannot parse"),
        (["redis", "image=valkey,port=6379"], "two services have the port 6379"),
        ([f"redis,port={port}" for port in range(7000, 7009)], "at most 8"),
    ],
)
def test_a_wrong_one_is_refused_by_its_option(texts, words):
    with pytest.raises(UsageError, match=f"^--service.*{words}"):
        audit_of_page(PAGE, services=texts)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        ("docker run -p 6379:6379 -it redis:latest", "redis,port=6379"),
        ("$ sudo docker container run --rm --name=cache -dp 127.0.0.1:6380:6379 redis:7-alpine", "redis,port=6380"),
        ("podman run --network host -v cache:/data docker.io/library/redis", "redis,port=6379"),
        ("docker run -p6379:6379 redis redis-server --requirepass 'a b'", "redis,port=6379,args=--requirepass 'a b'"),
        (
            "docker run -d \\\n  -e POSTGRES_PASSWORD=pw --env=POSTGRES_DB=shop -e TZ=UTC \\\n  -p 5433:5432 postgres",
            "postgres,port=5433,env=POSTGRES_PASSWORD=pw,env=POSTGRES_DB=shop",
        ),
    ],
)
def test_a_pages_container_becomes_a_service_with_its_port_and_variables_and_never_its_image(command, option):
    assert [(each.spec.as_option, each.spec.image, each.is_required) for each in wanted(command)] == [
        (option, None, False)
    ]


@pytest.mark.parametrize(
    "command",
    [
        "docker run -p 6379:6379 acme/redis",
        "docker run -p 6379:6379 registry.example.test/redis",
        "docker run -d redis",
        "docker run -p 6379:6380 redis",
        "docker run -p 99999:6379 redis",
        "docker run -p 6379:6379 redis redis-cli",
        "docker run -p 6379:6379 redis --loadmodule /opt/a.so",
        "docker run -p 6379:6379 --entrypoint sh redis",
        "docker run -p 6379:6379 --privileged redis",
        "docker run -p 6379:6379 -e LD_PRELOAD=a redis",
        "docker run -p 6379:6379 redis && python app.py",
        "docker run -p 5432:5432 postgres",
        "docker run -p 5432:5432 -e POSTGRES_PASSWORD=$PASSWORD postgres",
        "docker run -p 5432:5432 -e POSTGRES_PASSWORD=a -v ./a.sql:/docker-entrypoint-initdb.d/a.sql postgres",
        "docker run -p",
    ],
)
def test_no_service_stands_in_for_a_container_that_would_differ_from_it(command):
    assert wanted(command) == []


def test_another_container_on_the_same_port_is_an_alternative():
    lines = "docker pull redis\ndocker run -p 6379:6379 acme/stack\ndocker run -p 6379:6379 redis\ndocker pull acme/b"
    reasons = [step.skip.reason for step in plan_of(fence(lines, "sh")).steps]
    assert reasons == [Reason.SERVICE, Reason.ALTERNATIVE, Reason.SERVICE, Reason.NEEDS_TOOL]


def test_a_skipped_container_starts_no_service():
    plan = plan_of(fence("docker run -p 6379:6379 redis", "sh"), {"containing": "docker run", "skip": True})
    assert wanted_services((), plan.steps) == []


def test_the_page_sets_what_the_audit_does_not():
    command = "docker run -p 5433:5432 -e POSTGRES_PASSWORD=pw -e POSTGRES_DB=theirs postgres"
    (merged,) = services = wanted(command, given=["postgres:16,env=POSTGRES_DB=ours"])
    assert merged.is_required
    assert merged.spec.as_option == "postgres,image=postgres:16,port=5433,env=POSTGRES_PASSWORD=pw,env=POSTGRES_DB=ours"
    assert client_variables(services) == {}
    assert [each.spec.local_port for each in wanted(command, given=["postgres,port=5432"])] == [5432, 5433]
    assert client_variables(wanted(given=["postgres"]))["PGHOST"] == "localhost"
