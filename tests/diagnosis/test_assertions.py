import pytest

from auditor.diagnosis.assertion_results import assertions_of, tool_use_of
from auditor.diagnosis.command_patterns import fits
from auditor.docs.parsing import parse_page
from auditor.errors import UsageError
from auditor.journey.agent_events import Answered, EvidenceMissing
from auditor.journey.run_events import PageRead, ReaderStopped
from auditor.stops import Stop
from tests.support.audits import run
from tests.support.journeys import beginning, command, numbered, tool, turn

JOURNEY = [
    PageRead(page=parse_page("# Install", "docs/install.md")),
    tool(0, "write_file"),
    turn(1, "Read", "Skill", "mcp__acme__lookup"),
    tool(1, "Read", file_path="/workspace/repo/AGENTS.md"),
    tool(1, "Skill", skill="plugin:widgets"),
    tool(1, "mcp__acme__lookup"),
    command("cat skills/gears/SKILL.md && python3 -m pip install -qU acme"),
    command("sudo true", actor="check"),
    Answered(answer="Made widget 42."),
]


def results(assertions, journey=JOURNEY, **runtime):
    events = numbered(beginning(assertions, **runtime), *journey, ReaderStopped(stop=Stop.FINISHED))
    return [assertion.passed for assertion in assertions_of(events)]


@pytest.mark.parametrize(
    ("pattern", "line", "expected"),
    [
        ("pip install acme", "cd x && .venv/bin/pip3 install -q other acme 2>&1 | tail", True),
        ("pip install acme*", "python3 -m pip install 'acme[cli]>=2'", True),
        ("rm -f -r", "bash -lc 'rm -rf build'", True),
        ("git clone --depth 1", "A=b timeout 9 git clone url --depth=1", True),
        ("sudo", "if true; then echo x | sudo tee y; fi", True),
        ("curl", "x=$(curl -s localhost)", True),
        ("sudo", "echo 'no sudo; sudo no' # sudo", False),
        ("pip install acme", "pip install acme-extras", False),
        ("pip acme install", "pip install acme", False),
        ("pip install --pre", "pip install acme; npm view --pre", False),
    ],
)
def test_a_command_is_matched_by_executable_arguments_and_flags(pattern, line, expected):
    assert fits(pattern, line) is expected


@pytest.mark.parametrize(
    ("key", "true", "false"),
    [
        ("ran", "pip install -U acme", "pip install --pre"),
        ("never_ran", "sudo", "pip"),
        ("read_pages", "install.md", "stall.md"),
        ("read_files", "AGENTS.md", "README.md"),
        ("called_tools", "lookup", "write_file"),
        ("loaded_skills", "widgets", "levers"),
        ("loaded_skills", "gears", "skills"),
        ("answer_matches", r"widget \d+", "gadget"),
    ],
)
def test_each_kind_can_hold_and_can_fail(key, true, false):
    assert results({key: [true, false]}) == [True, False]


def test_ceilings_are_inclusive():
    assert results({"steps_at_most": 1, "tokens_at_most": 110}) == [True, True]
    assert results({"steps_at_most": 0, "tokens_at_most": 109}) == [False, False]


def test_what_a_reader_cannot_show_is_unknown():
    blind = [EvidenceMissing(kinds=("commands", "model calls"))]
    assert results({"ran": ["a"], "never_ran": ["a"], "steps_at_most": 1, "tokens_at_most": 1}, blind) == [None] * 4
    assert results({"called_tools": ["a"], "answer_matches": ["a"]}, [], reader="literal") == [None, None]


def test_the_probe_is_no_use_of_a_tool():
    assert tool_use_of(JOURNEY) == {"Read": 1, "Skill": 1, "mcp__acme__lookup": 1}


def test_a_question_needs_an_assertion():
    with pytest.raises(UsageError, match="questions: 'pwd' is neither"):
        beginning({"ran": ["ls"], "questions": {"pwd": "Why?"}})


@pytest.mark.parametrize("assertions", [{"answer_matches": ["("]}, {"ran": ["echo 'a"]}])
def test_a_bad_pattern_is_named(assertions):
    with pytest.raises(UsageError, match=r"assertions\.\w+\[0\]"):
        beginning(assertions)


def test_all_failures_are_reported_with_exit_4_and_the_score_stands(cli, model_server, bubblewrap_backend):
    model_server.script(run("touch done"))
    cli.configure("```sh\ntouch done\n```", {"validation_commands": ["test -f done"]}, model_base_url=model_server.url)
    with (cli.folder / "audit.toml").open("a") as config:
        config.write('[assertions]\nnever_ran = ["touch"]\ncalled_tools = ["search_docs"]\n')
    outcome = cli("run", "audit.toml")
    assert (outcome.code, outcome.card["score"]) == (4, 100)
    assert "Assertion failed: the reader never ran `touch` (it ran `touch done`)" in outcome.stdout
    assert "search_docs" in outcome.read("report.md")
