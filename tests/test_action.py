import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.audits import REPOSITORY
from tests.support.sandboxes import missing
from tests.support.suites import BROKEN

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_bytes())


@pytest.fixture
def actionlint():
    prefix = REPOSITORY / ".cache" / "actionlint"
    if installed := shutil.which("actionlint") or shutil.which("actionlint", path=prefix / "bin"):
        return installed
    if not shutil.which("micromamba"):
        missing("actionlint is not on PATH, nor micromamba to install it")
    subprocess.run(["micromamba", "create", "-qy", "-p", prefix, "-c", "conda-forge", "actionlint"], check=True)
    return prefix / "bin" / "actionlint"


def test_the_action_and_its_example_pass_actionlint(cli, actionlint):
    """It reads no composite action's steps, so they are also given to it as a workflow's."""
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    job["outputs"] = {name: output["value"] for name, output in ACTION["outputs"].items()}
    example = (REPOSITORY / "examples/github-workflow.yml").read_text()
    cli.write(
        ".github/workflows/steps.yml", yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )
    cli.write(".github/workflows/docs.yml", example.replace("uses: OWNER/readiness-audit@main", "uses: ./"))
    shutil.copy(REPOSITORY / "action.yml", cli.folder)
    (cli.folder / ".git").mkdir()
    done = subprocess.run([actionlint], cwd=cli.folder, capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.parametrize(
    ("inputs", "expected"),
    [
        ({"AUDIT_PAGE": "a b.md\ndocs\n"}, "check|--output|out|--|a b.md|docs|"),
        (
            {"AUDIT_PLAN": "my plan.toml", "AUDIT_SINCE": "main"},
            "check|--plan|my plan.toml|--changed-since|main|--output|out|--|",
        ),
        ({"AUDIT_PLAN": "plan.toml", "AUDIT_PAGE": "a.md"}, "::error::Give the action one of page, plan and audits.\n"),
    ],
)
def test_the_action_takes_pages_or_a_plan(cli, inputs, expected):
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == "audit")
    cli.write("readiness-audit/bin/readiness-audit", "#!/bin/sh\nprintf '%s|' \"$@\"\n").chmod(0o755)
    (cli.folder / "readiness-audit/bin/python").symlink_to(Path(sys.executable).resolve())
    files = {"RUNNER_TEMP": str(cli.folder), "GITHUB_OUTPUT": str(cli.folder / "outputs"), "AUDIT_OUTPUT": "out"}
    env = cli.env | dict.fromkeys(step["env"], "") | files | inputs
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", step["run"]], env=env, capture_output=True, text=True)
    assert done.stdout == expected


@pytest.mark.usefixtures("bubblewrap_backend")
def test_the_actions_script_passes_its_inputs_as_text_and_its_exit_code_on(cli):
    [step] = (step for step in ACTION["runs"]["steps"] if step.get("id") == "audit")
    cli.write("my docs/$(start).md", BROKEN)
    (cli.folder / "readiness-audit").symlink_to(Path(sys.executable).parents[1])
    inputs = {
        "AUDIT_PAGE": "my docs/$(start).md",
        "AUDIT_PLAN": "",
        "AUDIT_SINCE": "",
        "AUDIT_FILES": "",
        "AUDIT_OPTIONS": "--sandbox bubblewrap --network none\n--json --setup 'echo $(id -u)'",
        "AUDIT_OUTPUT": "my results",
    }
    assert inputs.keys() == step["env"].keys()
    env = cli.env | inputs | {"RUNNER_TEMP": str(cli.folder), "GITHUB_OUTPUT": str(cli.folder / "outputs")}
    command = ["bash", "-eo", "pipefail", "-c", step["run"]]
    done = subprocess.run(command, cwd=cli.folder, env=env, capture_output=True, text=True)
    outputs = dict(line.split("=", 1) for line in (cli.folder / "outputs").read_text().splitlines())
    assert (done.returncode, outputs["exit-code"], outputs["verdict"], outputs["steps-failed"]) == (
        4,
        "4",
        "fails",
        "1",
    )
    assert outputs.keys() == ACTION["outputs"].keys()
    assert json.loads(done.stdout)["docs_url"] == inputs["AUDIT_PAGE"]
    assert "$ echo $(id -u)" in done.stderr
