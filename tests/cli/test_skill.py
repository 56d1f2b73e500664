"""The skill is followed as a coding agent would follow it, so that it cannot fall behind the commands."""

import re
import shlex
import subprocess
import tomllib

import pytest
import yaml

from auditor.config.plan_entry import PlanEntry
from tests.support.replays import block


@pytest.fixture
def skill(cli):
    return cli("skill").stdout


def test_the_skill_has_a_name_and_its_plan_entries_are_valid(skill):
    assert yaml.safe_load(skill.split("---\n")[1]).keys() == {"name", "description"}
    [entries] = re.findall(r"```toml\n(.*?)```", skill, re.DOTALL)
    assert [PlanEntry(**entry) for entry in tomllib.loads(entries)["blocks"]]


def test_its_commands_take_a_faulty_page_to_a_pass(skill, cli, bubblewrap_backend):
    cli.write("docs/quickstart.md", "# Mean\n\n" + block("python", "import statistics\nprint(statistics.meen([1, 3]))"))
    subprocess.run(["git", "init", "-q"], cwd=cli.folder, check=True)
    codes = []
    for line in "".join(re.findall(r"```sh\n(.*?)```", skill, re.DOTALL)).splitlines():
        program, *words = shlex.split(line)
        if program == "git":
            subprocess.run([program, *words], cwd=cli.folder, check=True)
        else:
            codes.append(cli(*words, "--sandbox", "bubblewrap").code)
    assert codes == [4, 0, 0]
