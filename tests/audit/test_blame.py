"""Whose fault it is: a scripted agent and its control, end to end, with real installs."""

import pytest

from tests.support.audits import FAULTY_LINE, FAULTY_PAGE, SOUND_PAGE, report, run, write
from tests.support.fixes import FROM_WHEELS, wheel

INSTALL = run("pip install humanize")
RUN_IT = run("python summary.py")


def program_on(page):
    return page.split("```python\n")[1].split("```")[0]


def faithful_to(page):
    return [INSTALL, write("summary.py", program_on(page)), RUN_IT]


@pytest.mark.usefixtures("docker_backend")
def test_sound_docs_and_a_faithful_agent_are_ready(audit_by_agent):
    outcome = audit_by_agent(SOUND_PAGE, faithful_to(SOUND_PAGE), sandbox_backend="docker")
    card = outcome.card
    assert (outcome.code, card["status"], card["score"], card["findings"]) == (0, "complete", 100, [])
    assert card["provenance"]["backend"] == "docker"
    assert "humanize" in card["provenance"]["installed_versions"]
    assert [(trace["origin"], trace["line"]) for trace in card["traces"]] == [("docs", 9), ("docs", 27), ("docs", 39)]
    assert card["usage"]["input_tokens"] > 0


def test_broken_docs_and_a_faithful_agent_prove_the_line_once(audit_by_agent, cli):
    script = [*faithful_to(FAULTY_PAGE), report("humanize.natural_size(size)"), report("$ python summary.py")]
    script.append(report("Then run it:", summary="It ends with: has no attribute 'natural_size'."))
    outcome = audit_by_agent(FAULTY_PAGE, script)
    assert (outcome.code, outcome.card["status"]) == (2, "incomplete")
    assert outcome.findings == [("docs", True, FAULTY_LINE)]
    assert outcome.card["score"] < 70
    for part in (f"quickstart.md:{FAULTY_LINE}", "humanize.natural_size(size)", "AttributeError", "naturalsize"):
        assert part in outcome.stdout
        assert part in outcome.read("report.md")

    first = {name: outcome.read(name) for name in ("scorecard.json", "report.md")}
    for name in first:
        (outcome.folder / name).unlink()
    assert cli("report", "audit-results").code == 2
    assert {name: outcome.read(name) for name in first} == first


def test_an_agents_own_typo_is_not_the_docs_fault(audit_by_agent):
    script = [*faithful_to(FAULTY_PAGE), report("humanize.naturalsize(size)")]
    outcome = audit_by_agent(SOUND_PAGE, script)
    assert (outcome.code, outcome.card["status"]) == (2, "incomplete")
    assert outcome.findings == [("reader", False, FAULTY_LINE), ("undetermined", False, FAULTY_LINE)]
    assert "The docs replay clean" in outcome.read("report.md")
    assert outcome.card["score"] == 60


def test_a_workaround_hides_no_defect_and_the_verified_change_is_the_suggestion(audit_by_agent):
    workaround = run("sed -i s/natural_size/naturalsize/ summary.py")
    outcome = audit_by_agent(FAULTY_PAGE, [*faithful_to(FAULTY_PAGE), workaround, RUN_IT])
    assert (outcome.code, outcome.card["status"]) == (4, "complete")
    assert outcome.findings == [("docs", True, FAULTY_LINE)]
    [finding] = outcome.card["findings"]
    _, old, new = finding["suggestion"].splitlines()
    assert (finding["fix_verified"], new) == (True, old.replace("-", "+", 1).replace("natural_size", "naturalsize"))
    assert outcome.card["score"] < 80


def test_success_from_memory_hides_no_defect(audit_by_agent):
    own = write("summary.py", "from humanize import naturalsize as n\nprint(n(7.3e9))")
    outcome = audit_by_agent(FAULTY_PAGE, [INSTALL, own, RUN_IT])
    assert (outcome.code, outcome.card["status"]) == (4, "complete")
    assert outcome.findings == [("docs", True, FAULTY_LINE)]
    assert outcome.card["traces"][1]["origin"] == "nothing"


def test_an_agent_that_retries_until_out_of_steps_still_proves_the_line(audit_by_agent):
    outcome = audit_by_agent(FAULTY_PAGE, [*faithful_to(FAULTY_PAGE), RUN_IT, RUN_IT], max_steps=4)
    assert (outcome.code, outcome.card["status"], outcome.card["stop"]) == (2, "incomplete", "out_of_steps")
    assert outcome.findings == [("docs", True, FAULTY_LINE), ("undetermined", False, None)]


def test_checks_that_are_already_true_spend_no_token(audit_by_agent, model_server):
    outcome = audit_by_agent(SOUND_PAGE, [], {"validation_commands": ["true"]})
    assert (outcome.code, outcome.card["status"], outcome.card["score"]) == (3, "invalid", None)
    assert model_server.received == []


def test_an_invented_quote_costs_nothing_and_a_real_one_little(audit_by_agent):
    opinions = [report("Run the installer as root."), report("In five minutes you will print a readable", "ambiguous")]
    outcome = audit_by_agent(SOUND_PAGE, [*faithful_to(SOUND_PAGE), *opinions])
    assert (outcome.code, outcome.card["score"]) == (0, 99)
    assert outcome.findings == [("docs", False, 3)]


NEEDS_A_FOLDER = """# Notes

Save this as `notes.py`:

```python
import sqlite3

sqlite3.connect("store/notes.db").execute("create table if not exists notes (text)")
print("ready")
```

```console
$ python notes.py
```
"""
NOTES = {"validation_commands": ["python notes.py"]}
WITH_THE_FOLDER = [
    write("notes.py", program_on(NEEDS_A_FOLDER)),
    run("mkdir store && touch unrelated.txt"),
    run("python notes.py"),
]


def test_a_step_of_the_agents_own_that_the_replay_needs_is_a_proven_prerequisite(audit_by_agent):
    outcome = audit_by_agent(NEEDS_A_FOLDER, WITH_THE_FOLDER, NOTES, network="none")
    (finding,) = outcome.card["findings"]
    assert (outcome.code, finding["kind"], finding["proven"], finding["line"]) == (4, "missing_prerequisite", True, 8)
    assert finding["suggestion"].splitlines()[1:] == ["+ $ mkdir store"]


def test_a_line_of_code_run_to_get_past_the_error_is_a_step_too(audit_by_agent):
    cure = "python -c 'import os; os.mkdir(\"store\")'"
    script = [WITH_THE_FOLDER[0], run("python notes.py"), run(cure), run("python notes.py")]
    (finding,) = audit_by_agent(NEEDS_A_FOLDER, script, NOTES, network="none").card["findings"]
    assert (finding["kind"], finding["proven"]) == ("missing_prerequisite", True)
    assert finding["suggestion"].splitlines()[1:] == [f"+ $ {cure}"]


def added_by_the_patch(outcome):
    (finding,) = outcome.card["findings"]
    assert (outcome.code, finding["kind"], finding["fix_verified"]) == (4, "missing_prerequisite", True)
    return [line for line in outcome.read("fix.patch").splitlines() if line.startswith("+$")]


def test_a_variable_that_the_agent_had_to_set_becomes_a_patch(audit_by_agent):
    program = 'import os\nprint(os.environ["NOTES_MODE"])\n'
    page = NEEDS_A_FOLDER.replace(program_on(NEEDS_A_FOLDER), program)
    script = [write("notes.py", program), run("bash -lc 'NOTES_MODE=plain python3 /workspace/repo/notes.py'")]
    outcome = audit_by_agent(page, script, {"validation_commands": ["test -f notes.py"]}, ["--fix"], network="none")
    assert added_by_the_patch(outcome) == ["+$ export NOTES_MODE=plain"]


def test_a_package_that_the_agent_added_to_the_install_becomes_a_patch(audit_by_agent):
    page = "# Acme\n\n```console\n$ pip install acme\n$ python -m acme\n```\n"
    script = [run("pip install -q acme bolt-engine 2>&1 | tail -3 && python -m acme")]
    wheels = [wheel("acme", {"acme.py": "import engine"}), wheel("bolt_engine", {"engine.py": ""})]
    offline = {"network": "none", "setup_commands": wheels, "env": FROM_WHEELS}
    outcome = audit_by_agent(page, script, {"validation_commands": ["python -m acme"]}, ["--fix"], **offline)
    assert added_by_the_patch(outcome) == ["+$ pip install acme bolt-engine"]


def test_a_step_that_the_page_gives_in_words_is_not_missing(audit_by_agent):
    page = NEEDS_A_FOLDER.replace("Save this", "First create a folder named store.\n\nSave this")
    outcome = audit_by_agent(page, WITH_THE_FOLDER, NOTES, network="none")
    assert (outcome.code, outcome.card["score"]) == (0, 100)
    assert outcome.findings == []


def test_code_that_the_agent_writes_for_the_task_is_no_defect(audit_by_agent):
    page = "# Run it\n\nOnce your program is written:\n\n```console\n$ python summary.py\n```\n"
    outcome = audit_by_agent(page, [write("summary.py", "print('7.3 GB')"), RUN_IT], network="none")
    assert (outcome.code, outcome.card["score"]) == (0, 100)


def test_an_install_taken_from_another_page_is_part_of_the_control(audit_by_agent, cli):
    cli.write("docs/install.md", "# Install\n\n```console\n$ pip install humanize\n```\n")
    page = FAULTY_PAGE.replace("```console\n$ pip install humanize\n```", "See\n[the guide](install.md)\nfirst.")
    outcome = audit_by_agent(page, [("read_docs", {"url": "install.md"}), *faithful_to(FAULTY_PAGE)])
    assert outcome.findings == [("docs", True, FAULTY_LINE)]
    assert outcome.card["traces"][0]["page"].endswith("install.md")


def test_a_broken_step_taken_from_another_page_is_proven_there(audit_by_agent, cli):
    cli.write("docs/install.md", "# Install\n\n```console\n$ python -m install humanize\n```\n")
    script = [("read_docs", {"url": "install.md"}), run("python -m install humanize"), *faithful_to(SOUND_PAGE)]
    outcome = audit_by_agent(SOUND_PAGE, script)
    assert outcome.findings == [("docs", True, 4)]
    assert outcome.card["findings"][0]["page"].endswith("install.md")


def test_a_page_that_points_to_its_install_guide_does_not_lack_the_install(audit_by_agent, cli):
    cli.write("docs/install.md", "# Install\n\n```console\n$ pip install humanize\n```\n")
    page = SOUND_PAGE.replace("```console\n$ pip install humanize\n```", "See [the guide](install.md).")
    outcome = audit_by_agent(page, faithful_to(SOUND_PAGE))
    assert (outcome.code, outcome.card["score"]) == (0, 100)


def test_a_registry_that_is_out_of_reach_makes_the_run_invalid(audit_by_agent):
    outcome = audit_by_agent(SOUND_PAGE, faithful_to(SOUND_PAGE), network="none", env={"PIP_RETRIES": "0"})
    assert (outcome.code, outcome.card["score"], outcome.card["stop"]) == (3, None, "environment_blocked")
    assert outcome.findings == [("environment", False, 9)]


def test_a_step_that_needs_root_is_never_the_docs_fault(audit_by_agent):
    page = "# Set up\n\n```console\n$ sudo touch /etc/summary.conf\n```\n"
    outcome = audit_by_agent(page, [run("sudo touch /etc/summary.conf")])
    assert (outcome.code, outcome.card["stop"]) == (3, "environment_blocked")
