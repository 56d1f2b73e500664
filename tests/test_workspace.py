import pytest

from auditor.config import Audit, Runtime, Target
from auditor.errors import RunEndedError, SetupError
from auditor.journey.run_events import HostContacted, RepositoryCloned, SandboxClosed, SandboxOpened
from auditor.reports.suite.suite_folder import write_suite_reports
from auditor.suite import read_results
from tests.hub.runs import write_run


def audit_with(*, repository_url=None, **runtime):
    target = Target(name="Test", docs_url="https://docs.example.test")
    return Audit(target=target.model_copy(update={"repository_url": repository_url}), runtime=Runtime(**runtime))


def of_kind(journey, kind):
    return [event for event in journey.events if isinstance(event, kind)]


def test_setup_comes_first_and_every_step_is_recorded(open_workspaces, journey):
    with open_workspaces(audit_with(setup_commands=["mkdir app && cd app"])).open("main") as workspace:
        assert workspace.write("a.txt", "é").path == "/workspace/repo/app/a.txt"
        assert workspace.run("cat a.txt").stdout == workspace.read("a.txt") == "é"
        assert workspace.run_check("test -f app/a.txt").ok
        assert workspace.look("echo unseen") == "unseen\n"
    assert isinstance(journey.events[0], SandboxOpened)
    assert isinstance(journey.events[-1], SandboxClosed)
    assert [event.actor for event in journey.events if event.type == "command_ran"] == ["setup", "reader", "check"]


def test_a_failed_setup_says_why_and_closes_the_sandbox(open_workspaces, journey):
    workspaces = open_workspaces(audit_with(setup_commands=["echo $((6 * 7)); false"]))
    with pytest.raises(SetupError, match="failed: 42"), workspaces.open("main"):
        pass
    assert len(of_kind(journey, SandboxClosed)) == 1


def test_a_failed_setup_shows_no_piece_of_a_key(open_workspaces):
    command = f"echo hf_{'Q' * 34}; printf %590s | tr ' ' .; false"
    with pytest.raises(SetupError) as failure, open_workspaces(audit_with(setup_commands=[command])).open("main"):
        pass
    assert "Q" not in str(failure.value)


def test_no_piece_of_a_secret_survives_the_cut_in_a_long_output(open_workspaces, journey):
    journey.redactor.add(["QZQZQZQZQZQZJ"])
    with open_workspaces(audit_with(env={"WORD": "QZQZQZQZQZQZJ"})).open("main") as workspace:
        ran = workspace.run("yes $WORD | head -n 100000")
    assert ran.output_bytes == 1_400_000
    assert "bytes left out" in ran.stdout
    assert not set("QZJ") & set(ran.stdout)


def test_a_refused_connection_belongs_to_the_commands_that_were_running(open_workspaces, journey):
    with open_workspaces(audit_with(network="none")).open("main") as workspace:
        job = workspace.start("curl -f http://api.test")
        workspace.peek(job, wait=60)
        assert workspace.run("true").connections == ()
        assert [(c.host, c.outcome) for c in workspace.observe(job).connections] == [("api.test", "refused")]
        assert workspace.run("curl http://api.test").connections
    assert len(of_kind(journey, HostContacted)) == 1


def test_closing_ends_open_sandboxes_once_and_admits_no_more(open_workspaces, journey):
    workspaces = open_workspaces()
    with workspaces.open("main"):
        workspaces.close()
    with pytest.raises(RunEndedError), workspaces.open("late"):
        pass
    assert len(of_kind(journey, SandboxClosed)) == 1


@pytest.mark.parametrize(("replay_with_secrets", "expected"), [(False, False), (True, True)])
def test_secrets_rule_out_replays_unless_allowed(open_workspaces, replay_with_secrets, expected):
    audit = audit_with(secrets=["ACME_KEY"], replay_with_secrets=replay_with_secrets)
    assert open_workspaces(audit).can_replay is expected


@pytest.fixture
def open_clone(open_workspaces, bubblewrap_backend):
    """The repository is made inside the sandbox before the clone, since the gate admits nothing of the host."""

    def open_clone(files, **runtime):
        class WithOrigin(type(bubblewrap_backend)):
            def open(self, spec):
                sandbox = super().open(spec)
                for path, text in files.items():
                    sandbox.write(f"/tmp/origin/{path}", text.encode())
                sandbox.run("cd /tmp/origin && git init -q . && git add -A && git commit -qm first", timeout=30)
                return sandbox

        return open_workspaces(audit_with(repository_url="file:///tmp/origin", **runtime), WithOrigin()).open("main")

    return open_clone


def test_a_clone_shows_neither_the_checks_nor_their_history(open_clone, journey):
    with open_clone({"café.md": "", "audit.toml": "validation_commands = []"}) as workspace:
        assert (
            workspace.run("ls; git cat-file --batch-all-objects --batch | grep -c validation").stdout == "café.md\n0\n"
        )
        commit = workspace.run("git -C /tmp/origin rev-parse HEAD").stdout.strip()
    (cloned,) = of_kind(journey, RepositoryCloned)
    assert (cloned.commit, cloned.files) == (commit, ("café.md",))


def test_a_clone_keeps_no_earlier_result_and_every_file_that_is_only_named_like_one(open_clone, journey, tmp_path):
    run = write_run(tmp_path / "out" / "runs" / "one")
    write_suite_reports(tmp_path / "out", read_results(run).summary)
    results = {str(file.relative_to(tmp_path)): file.read_text() for file in (tmp_path / "out").rglob("*.*")}
    results = {path: text for path, text in results.items() if "badge" not in path}
    results |= {f"alone/{name}": (run / name).read_text() for name in ("report.md", "report.html")}
    results |= {"out/runs/one/fix.patch": "+", "-n/AUDIT.TOML": "validation_commands = []"}
    own = dict.fromkeys(["fix.patch", "junit.xml", "pages/01-start.md", "report.md", "summary.json"], "ours")
    with open_clone(results | own):
        assert of_kind(journey, RepositoryCloned)[0].files == tuple(own)


def test_a_clone_that_cannot_be_searched_for_checks_is_not_used(open_clone):
    broken_grep = {"GIT_CONFIG_PARAMETERS": "'grep.threads=-1'"}
    with pytest.raises(SetupError, match="could not be removed"), open_clone({"audit.toml": ""}, env=broken_grep):
        pass


def test_a_failed_clone_is_a_setup_error(open_workspaces):
    workspaces = open_workspaces(audit_with(repository_url="http://localhost:9/sdk.git"))
    with pytest.raises(SetupError, match="git fetch"), workspaces.open("main"):
        pass


def test_a_restored_workspace_takes_a_new_name_and_closes_under_its_first(open_workspaces, journey):
    workspaces = open_workspaces()
    with workspaces.open("first") as workspace, workspaces.open("other") as other:
        checkpoint = workspace.checkpoint()
        workspace.run("touch made; sleep 600 &")
        assert workspace.has_processes
        assert not other.restore(checkpoint, "wrong")
        assert workspace.restore(checkpoint, "second")
        ran = workspace.run("ls")
        assert (ran.sandbox, ran.stdout, workspace.has_processes, other.name) == ("second", "", False, "other")
    assert [event.sandbox for event in of_kind(journey, SandboxClosed)] == ["other", "first"]
