import json

from auditor.credentials import Credentials
from auditor.diagnosis.failure_cases import Replay
from auditor.docs.parsing import parse_page
from auditor.journey.agent_events import Answered, DocsSearched, FindingReported, ModelCalled, ToolCalled
from auditor.journey.run_events import CommandRan, PageFailed, PageRead
from auditor.readers.agent.calls import ReportFinding
from auditor.readers.agent.prompt import PERSONAS, system
from auditor.stops import Stop
from tests.readers.agent.conftest import PAGE
from tests.support.audits import report

SECRET = "s3cret-value-9000"


def run(command, **more):
    return ("run_command", {"command": command, **more})


def read(url, **more):
    return ("read_docs", {"url": url, **more})


def test_a_journey_is_recorded_as_it_happens_and_prints_nothing(trial, capsys):
    assert trial.follow(run("echo widget > widget.txt"), ("read_file", {"path": "widget.txt"})) == Stop.FINISHED
    assert [(call.step, call.tools) for call in trial.every(ModelCalled)] == [
        (0, ("write_file",)),
        (1, ("run_command",)),
        (2, ("read_file",)),
        (3, ("final_answer",)),
    ]
    assert [call.result for call in trial.every(ToolCalled)][1:3] == trial.server.results == ["Exit 0", "widget\n"]
    assert trial.every(Answered)[0].answer == "done"
    assert capsys.readouterr() == ("", "")


def test_the_first_message_has_what_the_reader_needs_and_never_the_checks(trial):
    credentials = Credentials(secrets={"ACME_API_KEY": SECRET})
    trial.follow(credentials=credentials, secrets=["ACME_API_KEY"], env={"REGION": "north"})
    [request] = trial.server.requests
    needed = [
        "Make a widget.",
        "a widget exists",
        "/workspace/repo",
        "python",
        "Network: none",
        "REGION",
        "ACME_API_KEY",
    ]
    assert [
        text for text in [*needed, "echo widget > widget.txt"] if text not in request["messages"][1]["content"]
    ] == []
    assert "unseen-by-the-reader" not in json.dumps(request)


def test_the_first_message_says_where_checks_run_and_leaves_out_the_set_ups_plumbing(trial):
    setup = ["cd /tmp", "printf 'acme==1' > /tmp/pins", "true\ntrue"]
    trial.follow(setup_commands=setup, env={"PIP_CONSTRAINT": "/tmp/pins"})
    message = trial.server.requests[0]["messages"][1]["content"]
    assert "with Bash in /tmp." in message
    assert "checked after you stop, from /workspace/repo," in message
    assert "no part of the docs: `cd /tmp`.\n" in message
    assert "pins" not in message
    assert "that is the release under test" in message


def test_the_eight_tools_have_their_published_arguments(trial):
    trial.follow()
    functions = [tool["function"] for tool in trial.server.requests[0]["tools"]]
    assert {function["name"]: list(function["parameters"]["properties"]) for function in functions} == {
        "read_docs": ["url", "part"],
        "search_docs": ["query"],
        "list_files": ["path"],
        "read_file": ["path"],
        "write_file": ["path", "lines"],
        "run_command": ["command", "background", "answers"],
        "report_finding": ["kind", "summary", "quote", "suggestion"],
        "final_answer": ["answer"],
    }


def test_a_persona_changes_the_viewpoint_alone(trial):
    trial.follow(agent_persona="coding_agent")
    assert trial.server.requests[0]["messages"][0]["content"].startswith("You are an autonomous coding agent")
    assert len({system(persona).removeprefix(viewpoint) for persona, viewpoint in PERSONAS.items()}) == 1


def test_without_docs_there_is_no_page_and_no_tool_for_one(trial):
    assert trial.follow(read("start.md"), with_docs=False) == Stop.FINISHED
    assert "echo widget" not in json.dumps(trial.server.requests)
    assert trial.server.results[0].startswith("There is no tool read_docs")


def test_known_secrets_never_reach_the_model(trial):
    (trial.folder / "start.md").write_text(f"# Keys\n\nUse {SECRET} or the sample sk-sample1234567890abcdefgh.\n")
    (trial.folder / "reference.md").write_text(f"# Reference\n\nThe sprocket key is {SECRET}.\n")
    make = f"printf %s%s {SECRET[:5]} {SECRET[5:]} > key; touch $(cat key)"
    calls = [run(f"{make}; cat key; base64 key; grep --color=always value key"), ("read_file", {"path": "key"})]
    calls += [("list_files", {}), read("reference.md"), ("search_docs", {"query": "sprocket"})]
    trial.follow(calls, credentials=Credentials(secrets={"ACME_API_KEY": SECRET}))
    assert SECRET not in json.dumps(trial.server.requests)
    assert [result.count("[redacted]") for result in trial.server.results] == [3, 1, 1, 1, 1]
    assert "sk-sample1234567890abcdefgh" in trial.server.requests[0]["messages"][1]["content"]


def test_a_page_is_recorded_on_its_first_reading_and_a_failure_is_recorded_too(trial):
    (trial.folder / ".git").mkdir()
    search = ("search_docs", {"query": "sprocket"})
    trial.follow([search, read("reference.md"), read("reference.md#sprockets"), read("start.md"), read("gone.md")])
    assert trial.every(DocsSearched)[0].results[0].startswith("reference.md")
    assert [event.page.url for event in trial.every(PageRead)] == ["reference.md"]
    assert [event.problem for event in trial.every(PageFailed)] == ["not_found"]
    assert "A sprocket turns a widget." in trial.server.results[1]


def test_a_long_section_is_read_in_its_own_parts_and_the_whole_page_stays_in_reach(trial):
    filler = "\n\n".join(["Words of no importance. " * 40] * 15)
    (trial.folder / "start.md").write_text(f"# Top\n\n## Before\n\n{filler}\n\n## Use\n\n{filler}\n\nLast line.\n")

    def read_on(request):
        pointer = request["messages"][1]["content"].splitlines()[-1]
        return [read(pointer.split('"')[1], part=2), read("start.md"), read("start.md", part=9)]

    trial.follow(read_on, docs_url="start.md#use")
    rest, whole, beyond = trial.server.results
    assert rest.endswith("Last line.")
    assert "## Before" in whole
    assert "its parts are 1 to 3" in beyond


def test_an_entry_page_with_an_awkward_name_is_shown(trial):
    (trial.folder / "C# démarrage.md").write_text("# Sharp\n\nHello there.\n")
    trial.follow(read("C# démarrage.md"), docs_url="C# démarrage.md")
    assert trial.server.results[0].endswith("Hello there.")


def test_a_finding_is_recorded_and_the_model_learns_when_its_quote_is_on_no_page(trial):
    quotes = ["echo  widget > widget.txt", "words that I made up", "echo widgets >widget.txt"]
    finding = {"kind": "broken_example", "summary": "It fails.", "suggestion": "Mend it."}
    trial.follow([("report_finding", {**finding, "quote": quote}) for quote in quotes])
    assert [event.quote for event in trial.every(FindingReported)] == quotes
    assert ["on no page" in result for result in trial.server.results] == [False, True, True]
    assert trial.server.results[0].startswith("Recorded against start.md.")
    assert trial.server.results[2].endswith("The closest line is: echo widget > widget.txt")


def test_a_file_is_written_to_the_byte_from_where_the_terminal_is(trial):
    lines = ["$(touch injected) 'é' \\n", "", "\tObservation: EOF"]
    trial.follow(
        [run("mkdir app && cd app"), ("write_file", {"path": "new dir/a.txt", "lines": lines}), ("list_files", {})]
    )
    assert trial.workspace.read("/workspace/repo/app/new dir/a.txt") == "\n".join(lines) + "\n"
    assert trial.server.results[0] == "Exit 0\n[Now in /workspace/repo/app]"
    assert trial.server.results[2] == "/workspace/repo/app:\nnew dir/\nnew dir/a.txt"


def test_a_model_that_reaches_for_the_hosts_files_gets_none(trial, tmp_path):
    host_file = tmp_path / "host.txt"
    host_file.write_text("on the host")
    path = str(host_file)
    trial.follow(
        [("read_file", {"path": path}), run(f"cat {path}"), read(path), read("../host.txt"), read(f"file://{path}")]
    )
    assert [call.ok for call in trial.every(ToolCalled) if call.step == 1] == [False] * 5
    assert "on the host" not in json.dumps(trial.server.requests)


def test_files_that_are_large_binary_or_missing_are_explained(trial):
    make = run("seq 9999 > long; seq 400000 > huge; printf 'a\\0b' > binary; mkdir many; touch many/{1..200} zebra")
    reads = [("read_file", {"path": path}) for path in ("long", "huge", "binary")]
    trial.follow([make, *reads, ("list_files", {"path": "gone"}), ("list_files", {"path": None})])
    _, long, huge, binary, gone, listing = trial.server.results
    assert "characters left out" in long
    assert "sed or grep" in huge
    assert "not a text file" in binary
    assert "not a folder" in gone
    assert listing.endswith("zebra\n[More are left out.]")


def test_a_command_that_hangs_is_stopped_with_its_output_and_advice(trial):
    trial.follow(run("echo Serving; sleep 600"), command_timeout_seconds=0.5)
    assert trial.server.results[0].endswith("use background=true.\nServing")


def test_what_a_background_command_says_later_is_shown_once(trial):
    server = "echo ready; until [ -e go ]; do sleep 0.02; done; echo 'KeyError: id' >&2; exit 3"
    trial.follow(run(server, background=True), run("touch go; sleep 0.5"), run("true"))
    started, news, quiet = trial.server.results
    assert started.startswith("Running in the background.\nready\n[Not listening on a port yet.")
    assert news.endswith("Exit 3\nKeyError: id")
    assert quiet == "Exit 0"
    assert [ran.exit_code for ran in trial.every(CommandRan) if ran.background] == [None, 3]


def test_a_server_that_prints_nothing_is_known_by_its_port(trial):
    server = "python3 -c 'import socket, time; s = socket.create_server((\"\", 8123)); time.sleep(600)'"
    trial.follow(run(server, background=True))
    assert "[Listening on port 8123. No output yet" in trial.server.results[0]


def test_an_exit_code_that_may_hide_a_failure_says_so(trial):
    hiding = ["false | cat", "cat gone; echo done", "false\ntrue"]
    plain = ["echo a; echo b", "echo a | false", "printf y | cat", "true && python3 -c 'x = 1; print(\"error | x\")'"]
    trial.follow([run(command) for command in hiding + plain])
    results = zip(hiding + plain, trial.server.results, strict=True)
    assert [command for command, result in results if "from the last command" in result] == hiding


def test_a_second_report_with_the_same_quote_replaces_the_first_and_the_model_is_told(trial):
    quote = "echo widget > widget.txt"
    trial.follow([report(quote, summary="First thought."), report(f" {quote}", summary="Second thought.")])
    assert trial.server.results == [
        "Recorded against start.md.",
        "Recorded against start.md, in place of your earlier report with that quote.",
    ]
    replay = Replay([PageRead(page=parse_page(PAGE, "start.md")), *trial.journey.events])
    assert [reported.summary for reported, _ in replay.reports] == ["Second thought."]


def test_every_kind_of_finding_is_explained():
    kind = ReportFinding.tool_schema()["function"]["parameters"]["properties"]["kind"]
    assert [name for name in kind["enum"] if f"{name}: " not in kind["description"]] == []


def test_a_tab_with_no_label_and_an_include_that_is_missing_are_explained(trial):
    (trial.folder / "start.md").write_text('# Top\n\n=== ""\n    Words.\n\n```python\n--8<-- "gone.py"\n```\n')
    trial.follow()
    message = trial.server.requests[0]["messages"][1]["content"]
    assert "**Tab: (no label)**" in message
    assert "Do not write it from memory" in message
    assert "release under test" not in message
