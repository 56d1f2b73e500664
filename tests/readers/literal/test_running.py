import json

from auditor.journey.event import CONFIRM, READER, within
from auditor.journey.replay_events import StepTried
from auditor.readers.literal import read_instructions, replay
from tests.support.replays import page_of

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


def outcomes(events, sandbox=READER):
    return [attempt.outcome for attempt in attempts_in(events, sandbox)]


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
    assert outcomes(events) == ["passed"] * 5
    assert outcomes(events, CONFIRM) == []


def test_servers_are_waited_for_replaced_and_never_left_holding_a_port(open_workspaces):
    with open_workspaces().open(READER) as workspace:
        attempts = replay(read_instructions(page_of(SERVER)), workspace)
        assert [attempt.outcome for attempt in attempts] == ["passed"] * 4
        assert attempts[1].urls == ("http://localhost:8123/",)
        assert not workspace.run("curl -s http://localhost:8123/").ok


def test_json_is_merged_and_files_stay_for_the_checks(open_workspaces):
    page = page_of("""
        ```sh
        echo '{"name": "app", "scripts": {"start": "a"}}' > package.json
        ```
        Add this to `package.json`:
        ```json
        "scripts": {"test": "b"}
        ```
    """)
    with open_workspaces().open(READER) as workspace:
        replay(read_instructions(page), workspace)
        assert json.loads(workspace.read("package.json")) == {"name": "app", "scripts": {"start": "a", "test": "b"}}


def test_answers_shown_beside_their_prompts_are_typed(follow):
    events = follow("""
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
    assert outcomes(events) == ["passed", "passed", "skipped"]


def test_a_documented_failure_passes(follow):
    events = follow("""
        ```pycon
        >>> int("x")
        Traceback (most recent call last):
        ValueError: not a number
        >>> {}["k"]  # raises KeyError
        ```
    """)
    assert outcomes(events) == ["passed", "passed"]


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
    assert [(a.outcome, a.blocked_by) for a in attempts_in(events)] == [
        ("failed", None),
        ("skipped", 2),
        ("skipped", 2),
        ("passed", None),
    ]
    assert outcomes(events, CONFIRM) == ["failed"]


def test_a_statement_that_hangs_is_given_up_and_never_waited_for_twice(follow):
    events = follow("```pycon\n>>> import time\n>>> time.sleep(60)\n>>> time\n```", command_timeout_seconds=2)
    assert outcomes(events) == ["passed", "failed", "passed"]
    assert attempts_in(events)[1].failure.symptom == "timeout"
    assert outcomes(events, CONFIRM) == []


def test_nothing_runs_after_the_deadline(open_workspaces):
    with open_workspaces().open(READER) as workspace:
        [attempt] = replay(read_instructions(page_of("```sh\ntouch late\n```")), workspace, deadline=0)
    assert (attempt.outcome, str(attempt.why)) == ("skipped", "the run's time was up")


def test_the_version_that_set_up_installed_is_not_replaced(follow):
    events = follow("```sh\nnpm install -D acme\n```", setup_commands=["true || npm install acme@1.0.0"])
    assert "set-up" in str(attempts_in(events)[0].why)


def test_a_cd_after_another_program_lasts(follow):
    events = follow("```sh\npython -c 'import os; os.mkdir(\"site\")' && cd site\ntest -d ../site\n```")
    assert outcomes(events) == ["passed", "passed"]


def test_a_page_that_takes_an_import_as_read_is_still_tested(follow):
    events = follow("```pycon\n>>> rows = json.loads('[1]')\n>>> json.dumps(rows)\n'[1]'\n```")
    assert outcomes(events) == ["failed", "passed"]


def test_a_count_of_no_failures_does_not_document_a_failure(follow):
    assert outcomes(follow("```console\n$ test -d specs\n3 passed, 0 failed\n```")) == ["failed"]


def test_a_server_is_stopped_for_one_that_names_its_port_in_other_words(follow):
    rival = (
        "import socket, sys; sys.exit(0 if socket.socket().connect_ex(('127.0.0.1', 8126)) else 'Port 8126 is busy')"
    )
    events = follow(f'```sh\npython -m http.server -b 127.0.0.1 8126\npython -c "{rival}"\n```')
    assert outcomes(events) == ["passed", "passed"]
