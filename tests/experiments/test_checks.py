import pytest

from auditor.config.validation_commands import ShortCheck
from auditor.experiments.checks import run_check

SERVE = "python3 -m http.server 8123"
URL = "http://localhost:8123/"
ASK = f"curl -fsS --noproxy '*' {URL}"
NOISY = "seq 3000; echo 'error: no widget'; seq 3000"


@pytest.fixture
def workspace(open_workspaces):
    with open_workspaces().open("main") as workspace:
        workspace.write("new/index.html", "the  new\ncafé")
        workspace.write("old/index.html", "the old one")
        yield workspace


def serves(workspace, start=SERVE, url=URL, **keys):
    return run_check(ShortCheck(start=start, url=url, **keys), workspace)


def test_output_is_searched_for_plain_text_whatever_its_spacing_and_colour(workspace):
    def prints(command, text):
        return run_check(ShortCheck(run=command, contains=text), workspace)

    assert prints(r"printf '\e[1ma.*\e[0m\n  $b' >&2", "a.* $b").passed
    assert prints("echo abc", "a.c") == (False, 'The output does not contain "a.c". It printed:\nabc')
    assert not prints("echo abc; false", "abc").passed


def test_equals_holds_standard_output_to_the_text_and_its_layout(workspace):
    def equals(printed):
        return run_check(ShortCheck(run=f"printf '{printed}'; echo noise >&2", equals="a\n  b"), workspace).passed

    assert equals(r"\e[1ma\e[0m \r\n  b\n\n")
    assert not any(map(equals, [r"a\nb", "a b", r"a\n  b\nc", r"a\n\n  b"]))


@pytest.mark.parametrize("check", [f"{NOISY}; false", ShortCheck(run=NOISY, contains="done")])
def test_the_error_in_the_middle_of_long_output_is_kept(workspace, check):
    passed, output = run_check(check, workspace)
    assert not passed
    assert "\nerror: no widget\n" in output
    assert len(output) < 4000


def test_a_slow_server_is_waited_for_and_then_stopped(open_workspaces, backend):
    with open_workspaces(backend=backend).open("main") as workspace:
        workspace.write("é a/index.html", "the  new\ncafé")
        result = serves(workspace, f"trap '' TERM; sleep 0.5; setsid {SERVE} &", f"{URL}é a", contains="new café")
        assert result.passed, result.output
        assert not workspace.run(ASK).ok


@pytest.mark.parametrize("left", [f"{SERVE} -d old", f"while true; do {SERVE} -d old; done"])
def test_a_server_that_the_reader_left_neither_blocks_nor_fools_the_check(workspace, left):
    for start, text, passes in [(f"{SERVE} -d new", "new", True), ("sleep 9", "old", False)]:
        job = workspace.start(left)
        assert workspace.run(f"until {ASK}; do sleep 0.05; done", timeout=20).ok
        assert serves(workspace, start, contains=text, wait_seconds=20 if passes else 0.7).passed is passes
        workspace.stop(job)


def test_a_failure_says_what_was_seen(workspace):
    assert 'without "old": the new café' in serves(workspace, f"{SERVE} -d new", contains="old").output
    assert "answered 404" in serves(workspace, url=f"{URL}gone").output
    crashed = serves(workspace, "echo no such module; exit 3")
    assert crashed == (
        False,
        f"The server ended with status 3 before {URL} answered.\nThe server printed:\nno such module",
    )
    assert "ended with status 0" in serves(workspace, "true").output
    assert "in 0.3 s: nothing was listening" in serves(workspace, "sleep 9", wait_seconds=0.3).output
