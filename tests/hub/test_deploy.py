import itertools
import json
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from huggingface_hub import RepoCard
from packaging.requirements import Requirement

from auditor.errors import HubError, UsageError
from auditor.hub import build
from auditor.hub.client import Hub
from auditor.hub.deployment import Deployment, plan, space_files

ROOT = Path(__file__).parents[2]
SPACE = "acme/readiness-audit"


@pytest.fixture
def deploy(hub_server):
    def deploy(space=None, dataset=None, bucket=None, publish_token=None):
        hub = Hub(hub_server.token)
        for step in plan(hub, Deployment.found_on(hub, space, dataset, bucket), publish_token):
            step.take()
        return hub_server.repo("space", SPACE)

    return deploy


def test_it_creates_all_four_and_connects_them(deploy, hub_server):
    space = deploy(publish_token="narrow-token")
    assert space.files == space_files()
    assert space.variables == {"RESULTS_DATASET": f"{SPACE}-results", "RESULTS_BUCKET": f"{SPACE}-runs"}
    assert space.secrets == {"RESULTS_PUBLISH_TOKEN": "narrow-token"}
    dataset = hub_server.repo("dataset", f"{SPACE}-results")
    assert (dataset.private, hub_server.repo("bucket", f"{SPACE}-runs").private) == (False, True)
    assert set(dataset.files) == {"README.md", "schemas/v2/scorecard.schema.json"}
    (collection,) = hub_server.collections.values()
    assert [(item["type"], item["id"]) for item in collection["items"]] == list(hub_server.repos)


def test_deploying_again_changes_nothing_and_keeps_the_dataset_it_was_given(deploy, hub_server):
    deploy(dataset="acme/scores", bucket="acme/archive")
    before = repr(hub_server.repos), repr(hub_server.collections)
    deploy()
    assert (repr(hub_server.repos), repr(hub_server.collections)) == before


def test_an_update_removes_old_modules_and_keeps_the_owners_files(deploy):
    space = deploy()
    space.commit({"auditor/old.py": b"", "app.py": b"old", ".gitattributes": b"theirs"})
    commits = space.commits
    deploy()
    assert (space.files, space.commits) == (space_files() | {".gitattributes": b"theirs"}, commits + 1)


def test_a_public_bucket_is_refused(deploy, hub_server):
    hub_server.create("bucket", "acme/open")
    with pytest.raises(UsageError, match="is public"):
        deploy(bucket="acme/open")


def test_an_account_without_a_plan_is_told_so_before_anything_is_created(deploy, hub_server):
    hub_server.fail("/api/repos/create", 402)
    with pytest.raises(HubError, match="paid plan"):
        deploy()
    assert hub_server.repos == {}


@pytest.fixture
def await_build(hub_server, monkeypatch):
    """Takes what the Hub says at each poll. The last answer lasts."""
    monkeypatch.setattr(build, "POLL_SECONDS", 0)

    def wait(*runtimes):
        hub_server.create("space", SPACE).runtimes = list(runtimes)
        return list(build.follow_build(Hub(hub_server.token), SPACE))

    return wait


def test_the_state_of_an_earlier_commit_is_not_taken_for_that_of_the_new_one(await_build):
    earlier = [{"stage": stage, "sha": "1" * 40} for stage in ("RUNNING", "RUNTIME_ERROR", "BUILDING", "BUILDING")]
    said = await_build(*earlier, {"stage": "APP_STARTING"}, {"stage": "RUNNING"})
    assert said == ["building", "app starting", "running"]


@pytest.mark.parametrize(
    ("runtime", "message"),
    [
        ({"stage": "BUILD_ERROR", "sha": None, "errorMessage": "ResolutionImpossible"}, "build error.*\nResolution"),
        ({"stage": "PAUSED"}, "is not running: paused"),
        ({"stage": "RUNNING", "sha": "1" * 40}, "still runs an earlier commit"),
        ({"stage": "BUILDING"}, "still building after 20 minutes"),
    ],
)
def test_a_space_that_does_not_come_to_run_the_new_commit_is_an_error(await_build, monkeypatch, runtime, message):
    monkeypatch.setattr(build, "monotonic", itertools.count(step=50).__next__)
    with pytest.raises(HubError, match=message):
        await_build(runtime)


def test_requirements_pin_the_projects_dependencies_but_for_the_coding_agents():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    needed = [Requirement(line) for line in project["dependencies"] + project["optional-dependencies"]["space"]]
    needed = [requirement for requirement in needed if requirement.name not in ("anyio", "mcp")]
    files = space_files()
    pins = dict(line.split("==") for line in files["requirements.txt"].decode().splitlines() if line[0] != "#")
    assert set(pins) == {requirement.name for requirement in needed}
    assert [str(requirement) for requirement in needed if pins[requirement.name] not in requirement.specifier] == []
    assert RepoCard(files["README.md"].decode()).data["sdk_version"] == pins["gradio"]


def test_a_wheel_gives_the_same_files_as_the_checkout_and_no_strays(tmp_path):
    files, source, installed = space_files(), tmp_path / "source", tmp_path / "installed"
    others = {name: (ROOT / name).read_bytes() for name in ("pyproject.toml", "space_README.md")}
    for path, content in (files | others).items():
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        (source / path).write_bytes(content)
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel"], cwd=source, check=True)
    with zipfile.ZipFile(next(source.glob("dist/*.whl"))) as wheel:
        wheel.extractall(installed)
    (installed / "auditor/_examples/.env").write_text("KEY=1")
    (installed / "auditor/_examples/link.md").symlink_to(source / "pyproject.toml")
    script = (
        "import json, auditor.hub.deployment as d;"
        "print(json.dumps([d.__file__, {path: data.hex() for path, data in d.space_files().items()}]))"
    )
    module, found = json.loads(subprocess.check_output([sys.executable, "-c", script], cwd=installed))
    assert Path(module).is_relative_to(installed)
    assert found == {path: content.hex() for path, content in files.items()}
    assert {"app.py", "auditor/__init__.py", "examples/demo/sound/audit.toml"} <= set(found)
