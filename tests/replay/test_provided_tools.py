"""uv, pnpm and their kin come from the registries, and run the page's own commands."""

import pytest

from auditor.verdict import judge
from tests.support.replays import fence, line_of, plan_of

PYTHON = fence("import iniconfig\nprint(iniconfig.__name__)", "python")
NODE = fence('const ms = require("ms");\nms("1s"); // => 1000', "js")


@pytest.mark.parametrize(
    ("install", "example"),
    [("uv add iniconfig", PYTHON), ("poetry add iniconfig", PYTHON), ("pnpm add ms", NODE), ("yarn add ms", NODE)],
    ids=["uv", "poetry", "pnpm", "yarn"],
)
def test_an_example_sees_what_the_pages_own_installer_added(follow, install, example):
    card = judge(follow(fence(install, "sh") + example, network="packages"))
    assert (card.verdict, card.steps[0].text) == ("passed", install)


def test_a_version_that_uv_cannot_find_is_proven(follow):
    page = fence("uv venv\nuv pip install iniconfig==99", "sh") + PYTHON
    [finding] = judge(follow(page, network="packages")).findings
    assert (finding.proven, finding.line) == (True, line_of("==99", page))


def test_a_page_that_makes_a_project_and_never_enters_it_does_not_pass(follow):
    card = judge(follow(fence("uv init demo\nuv add iniconfig", "sh") + PYTHON, network="packages"))
    assert card.verdict != "passed"


def test_with_no_network_the_tool_is_missing_and_the_page_is_not_accused(follow):
    card = judge(follow(fence("uv add iniconfig", "sh") + PYTHON))
    assert (card.verdict, card.proven_defects) == ("not_verified", [])


def to_run(page):
    return [step.text for step in plan_of(page).steps if not step.skip]


def test_of_two_installers_the_one_that_the_page_goes_on_with_is_taken():
    assert to_run(fence("pip install acme\nuv add acme\nuv run acme go", "sh")) == ["uv add acme", "uv run acme go"]


@pytest.mark.parametrize("getting", ["curl -LsSf https://get.test/uv/install.sh | sh", "brew install uv"])
def test_getting_a_provided_tool_does_not_apply(getting):
    [first, _] = plan_of(fence(f"{getting}\nuv add acme", "sh")).steps
    assert first.skip.outcome == "not_applicable"


def test_getting_the_tool_is_a_step_where_it_is_the_product():
    assert to_run(fence("curl -LsSf https://get.test/uv/install.sh | sh\nuv --version", "sh"))[0].startswith("curl")
