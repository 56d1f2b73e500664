import json
import textwrap

import pytest

from auditor.journey.event import CONFIRM, READER, within
from auditor.journey.replay_events import StepTried
from auditor.replay import replay
from auditor.verdict import judge
from tests.support.replays import fence, plan_of, saved

SERVER = """
    ```python title="serve.py"
    import http.server
    http.server.test(http.server.SimpleHTTPRequestHandler, port=8123, bind="127.0.0.1")
    ```

    ```console
    $ python serve.py
    $ curl -sf http://localhost:8123/serve.py
    $ python serve.py
    ```
"""


def attempts_in(events, sandbox=READER):
    return [event.attempt for event in within(sandbox, StepTried, events)]


def outcomes(attempts):
    return [attempt.outcome for attempt in attempts]


def test_a_session_keeps_its_state_and_follows_the_terminal(follow):
    events = follow("""
        ```pycon
        >>> import asyncio, os
        >>> total = await asyncio.sleep(0, 20)
        ```
        ```sh
        mkdir inner && cd inner
        export EXTRA=22
        ```
        ```pycon
        >>> assert total + int(os.environ["EXTRA"]) == 42 and os.getcwd().endswith("inner")
        ```
    """)
    assert outcomes(attempts_in(events)) == ["passed"] * 5
    assert outcomes(attempts_in(events, CONFIRM)) == []


def test_servers_are_waited_for_replaced_and_never_left_holding_a_port(open_workspaces):
    with open_workspaces().open(READER) as workspace:
        attempts = replay(plan_of(SERVER).steps, workspace)
        assert [attempt.outcome for attempt in attempts] == ["passed"] * 4
        assert attempts[1].urls == ("http://localhost:8123/",)
        assert not workspace.run("curl -s http://localhost:8123/").ok


def test_json_is_merged_and_files_stay_for_the_checks(open_workspaces):
    plan = plan_of("""
        ```sh
        echo '{"name": "app", "scripts": {"start": "a"}}' > package.json
        ```
        Add this to `package.json`:
        ```json
        "scripts": {"test": "b"}
        ```
    """)
    with open_workspaces().open(READER) as workspace:
        replay(plan.steps, workspace)
        assert json.loads(workspace.read("package.json")) == {"name": "app", "scripts": {"start": "a", "test": "b"}}


def test_answers_shown_beside_their_prompts_are_typed(replayed):
    attempts = replayed("""
        ```python
        import sys
        assert (input("Name: "), input("Age? ")) == ("Ana", "7")
        ```
        ```console
        $ python ask.py
        Name: Ana
        Age? 7
        $ python ask.py
        ```
    """)
    assert outcomes(attempts) == ["passed", "passed", "skipped"]


def test_a_documented_failure_passes(replayed):
    attempts = replayed("""
        ```pycon
        >>> int("x")
        Traceback (most recent call last):
        ValueError: not a number
        >>> {}["k"]  # raises KeyError
        ```
    """)
    assert outcomes(attempts) == ["passed", "passed"]


def test_what_needs_a_failed_step_is_skipped_and_the_rest_goes_on(follow):
    events = follow("""
        ```pycon
        >>> from json import Decoder
        >>> decoder = Decoder()
        >>> decoder.decode("1")
        >>> 1 + 1
        2
        ```
    """)
    steps = judge(events).steps
    assert [step.outcome for step in steps] == ["failed", "not_tested", "not_tested", "passed"]
    assert [step.explanation for step in steps[1:3]] == ["it needs line 2"] * 2
    assert outcomes(attempts_in(events, CONFIRM)) == ["failed"]


def test_a_statement_that_hangs_is_given_up_and_never_waited_for_twice(follow):
    events = follow("```pycon\n>>> import time\n>>> time.sleep(60)\n>>> time\n```", command_timeout_seconds=2)
    assert outcomes(attempts_in(events)) == ["passed", "failed", "passed"]
    assert attempts_in(events)[1].failure.symptom == "timeout"
    assert outcomes(attempts_in(events, CONFIRM)) == []


def test_nothing_runs_after_the_deadline(open_workspaces):
    with open_workspaces().open(READER) as workspace:
        [attempt] = replay(plan_of("```sh\ntouch late\n```").steps, workspace, deadline=0)
    assert (attempt.outcome, str(attempt.why)) == ("skipped", "the run's time was up")


def test_the_version_that_set_up_installed_is_not_replaced(follow):
    events = follow("```sh\nnpm install -D acme\n```", setup_commands=["true || npm install acme@1.0.0"])
    assert "set-up" in str(attempts_in(events)[0].why)


def test_a_cd_after_another_program_lasts(replayed):
    attempts = replayed("```sh\npython -c 'import os; os.mkdir(\"site\")' && cd site\ntest -d ../site\n```")
    assert outcomes(attempts) == ["passed", "passed"]


def test_a_page_that_takes_an_import_as_read_is_still_tested(replayed):
    attempts = replayed("```pycon\n>>> rows = json.loads('[1]')\n>>> json.dumps(rows)\n'[1]'\n```")
    assert outcomes(attempts) == ["failed", "passed"]


def test_a_count_of_no_failures_does_not_document_a_failure(replayed):
    assert outcomes(replayed("```console\n$ test -d specs\n3 passed, 0 failed\n```")) == ["failed"]


def test_a_server_is_stopped_for_one_that_names_its_port_in_other_words(replayed):
    rival = (
        "import socket, sys; sys.exit(0 if socket.socket().connect_ex(('127.0.0.1', 8126)) else 'Port 8126 is busy')"
    )
    attempts = replayed(f'```sh\npython -m http.server -b 127.0.0.1 8126\npython -c "{rival}"\n```')
    assert outcomes(attempts) == ["passed", "passed"]


@pytest.mark.parametrize("opening", ["const path = require('path')", "import path from 'node:path'"])
def test_javascript_blocks_share_their_state(replayed, opening):
    first = fence(f"{opening}\nlet parts = ['a']\nfunction joined() {{ return path.join(...parts) }}", "js")
    later = fence("parts = [...parts, 'b']\njoined() //=> 'a/b'", "js") + fence("const parts = 7\nparts //=> 7", "js")
    assert set(outcomes(replayed(first + later))) == {"passed"}


def test_an_example_that_stands_alone_is_not_changed_by_an_earlier_one(replayed):
    changes = "# One\n\n" + fence("import string\nstring.digits = ''", "python")
    reads = "# Two\n\n" + fence("import string\nlen(string.digits)  # 10", "python")
    assert outcomes(replayed(changes + reads)) == ["passed"] * 4


def test_an_update_takes_the_place_of_the_definition_with_its_name(replayed):
    program = saved(
        "say.py", "import sys\ndef word():\n    return 'old'\nif __name__ == '__main__':\n    print(word())"
    )
    update = "Add this to `say.py`:\n\n" + fence("def word():\n    return 'new'", "python")
    attempts = replayed(program + update + fence("$ python say.py\nnew", "console"))
    assert [(attempt.outcome, attempt.why) for attempt in attempts] == [("passed", None)] * 3


@pytest.mark.parametrize(
    "line",
    [
        "ls nowhere | cat",
        "ls nowhere; true",
        "ls nowhere 2>&1 | tee log",
        "(cd . && ls nowhere) | cat",
        "ls nowhere | cat && true",
        "(ls nowhere; echo done)",
        "(ls nowhere | cat) && true",
        "(ls nowhere; echo done) 2>&1 | tee log",
    ],
)
def test_a_failure_is_seen_wherever_the_line_loses_its_status(replayed, line):
    assert outcomes(replayed(fence(line, "sh"))) == ["failed"]


def test_a_status_inside_a_sourced_script_is_the_scripts_own_affair(replayed):
    lines = ["echo 'ls nowhere; true' > setup.sh", "source setup.sh; (echo a; echo b)"]
    assert outcomes(replayed(fence("\n".join(lines), "sh"))) == ["passed"] * 2


def test_a_status_that_the_line_tests_or_that_is_no_error_is_no_failure(replayed):
    lines = ["ls nowhere || true", "if ls nowhere; then :; fi", "echo a | grep b | wc -l", "ls nowhere; echo $?"]
    assert outcomes(replayed(fence("\n".join(lines), "sh"))) == ["passed"] * 4


@pytest.mark.parametrize(
    ("label", "source"),
    [
        ("python", "import sys\nsys.exit(3)"),
        ("python", "import threading\nwork = threading.Thread(target=lambda: 1 / 0)\nwork.start()\nwork.join()"),
        ("js", "require('os')\nprocess.exit(3)"),
        ("js", "require('os')\nprocess.exitCode = 3"),
        ("js", "const os = require('os')\nsetTimeout(() => os.cores(), 100)"),
        ("js", "const os = require('os')\nPromise.resolve().then(() => os.cores()).catch(console.error)"),
        ("sh", "export SIZE=$(sort --sideways)"),
    ],
)
def test_a_failure_that_raises_nothing_at_the_top_is_seen_and_the_next_block_runs(replayed, label, source):
    later = fence("true" if label == "sh" else "import os" if label == "python" else "require('path')", label)
    *first, last = outcomes(replayed(fence(source, label) + later))
    assert (first.count("failed"), last) == (1, "passed")


@pytest.mark.parametrize(
    ("label", "source"),
    [
        ("python", "from __future__ import annotations\ndef make() -> Box: pass\nclass Box: pass"),
        ("js", "size() //=> 1\nimport os from 'os'\nfunction size() { return os.EOL.length }"),
    ],
)
def test_code_that_looks_ahead_works_as_it_would_in_a_file(replayed, label, source):
    assert outcomes(replayed(fence(source, label))) == ["passed"] * 3


def test_lines_that_end_in_control_d_are_typed_in(follow):
    [attempt] = attempts_in(follow(fence("$ grep -x pear\napple\npear\n^D", "console")))
    assert (attempt.outcome, attempt.step.answers) == ("passed", ("apple", "pear"))


def test_a_prompt_that_offers_a_default_gets_it(follow):
    page = saved("ask.py", "assert input('Name: (app) ') == ''") + fence("python ask.py", "sh")
    assert outcomes(attempts_in(follow(page))) == ["passed"] * 2


def test_a_program_with_an_endless_loop_is_watched_and_left(follow):
    page = saved("tick.py", "import time\nwhile True:\n    time.sleep(1)") + fence("python tick.py\necho on", "sh")
    assert outcomes(attempts_in(follow(page))) == ["passed"] * 3


def test_a_request_that_the_server_refuses_fails_although_curl_exits_with_0(follow):
    request = '$ curl -s -X POST http://localhost:8123/notes\n{"id": 1, "created": "2020-01-01T10:00:00Z", ...}'
    attempts = attempts_in(follow(textwrap.dedent(SERVER).partition("$ curl")[0] + request + "\n```\n"))
    assert attempts[-1].outcome == "failed"
    assert "501" in attempts[-1].failure.error


def test_a_module_with_imports_does_not_get_the_names_of_commonjs(follow):
    attempt = attempts_in(follow(fence("import path from 'node:path'\npath.join(__dirname, 'a')", "js")))[-1]
    assert "__dirname is not defined" in attempt.failure.error


def test_a_forgotten_import_is_found_among_the_exports_of_what_the_page_imports(replayed):
    *_, attempt = replayed(fence('import { join } from "node:path";\nbasename(join("a", "b"));', "js"))
    assert attempt.failure.missing_import == 'import { basename } from "node:path";'


def test_a_page_with_no_install_finds_the_programs_that_the_set_up_installed(follow):
    events = follow(fence("semver 1.2.3", "sh"), setup_commands=["npm install semver@7.6.3"], network="packages")
    assert judge(events).verdict == "passed"


def test_a_fragment_is_not_accused_of_an_import_that_the_page_shows_further_down(follow):
    whole = fence("from fractions import Fraction\nFraction(1, 3)", "python")
    assert judge(follow(fence("Fraction(1, 2)", "python") + whole)).proven_defects == []


@pytest.mark.parametrize(
    ("lead_in", "shown", "outcome"),
    [
        ("It prints:", "NAME SIZE\nbolt 3\nwasher 4", "passed"),
        ("### Output:", "NAME SIZE\nbolt 3\nwasher 4", "passed"),
        ("### Expected output", "NAME SIZE\nbolt 3\nwasher 5", "failed"),
        ("## Output", "NAME SIZE\nbolt 3\nwasher 5", "passed"),
    ],
)
def test_a_logged_text_of_several_lines_is_held_to_the_output_below_it(replayed, lead_in, shown, outcome):
    code = 'const table = ["NAME SIZE", "bolt 3", "washer 4"].join("\\n")\nconsole.log(table)'
    attempts = replayed(f"# Parts\n\n## Listing\n\n{fence(code, 'js')}\n{lead_in}\n\n{fence(shown)}")
    assert attempts[-1].outcome == outcome
