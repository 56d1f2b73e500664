"""Several pages and folders, as a docs team meets them."""

import json
import shutil
import subprocess
import tomllib
from xml.etree import ElementTree

import pytest

from tests.support.audits import run
from tests.support.replays import fence, line_of, saved
from tests.support.suites import summary_of

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

OFFLINE = ("--network", "none", "--sandbox", "bubblewrap")
SOUND = "# Sums\n\n" + fence("import math\nprint(math.floor(1.5))", "python")
FAULTY = SOUND.replace("floor", "flor")
PARTS = {
    "docs/start.md": saved("shop.py", "PRICE = 2"),
    "docs/end.md": saved("till.py", "from shop import PRICE\nprint(PRICE * 3)")
    + fence("$ python till.py\n6", "console"),
    "docs/old.md": FAULTY,
    "mkdocs.yml": "nav: [start.md, end.md]\n",
}
INSTALL = fence("mkdir app\ncd app\nnpm install ../widget", "sh")
LEAVES_TRACES = """const fs = require("fs"), assert = require("assert");
for (const file of ["left", "/tmp/left", process.env.HOME + "/left", "../widget/left"]) {
  assert(!fs.existsSync(file));
  fs.writeFileSync(file, "");
}
assert(require("widget") === 1 && !process.env.LEFT);
fs.writeFileSync("node_modules/widget/index.js", "module.exports = 2");"""
WIDGET = "mkdir widget; echo '{\"name\": \"widget\"}' >widget/package.json; echo 'module.exports = 1' >widget/index.js"


def write(cli, files):
    for name, text in files.items():
        cli.write(name, text)


def journey_of(cli, name):
    return [
        json.loads(line)
        for line in (cli.folder / f"audit-results/runs/{name}-1/journey.jsonl").read_text().splitlines()
    ]


def test_a_site_has_one_report_one_patch_and_one_exit_code(cli):
    pages = {"index": "# Words\n", "a": SOUND, "b": FAULTY, "more/b": FAULTY, "ruby": fence("puts 1", "ruby")}
    write(cli, {f"docs/{name}.md": text for name, text in pages.items()})
    cli.env |= {"GITHUB_ACTIONS": "true", "GITHUB_OUTPUT": str(cli.folder / "outputs")}
    done = cli("check", "docs", "--workers", "2", "--fix", *OFFLINE)
    headline = "Fails: of 5 pages, 1 passed, 2 failed, 1 not verified, 1 with nothing to run"
    line = line_of("flor", FAULTY)
    assert (done.code, done.findings, summary_of(done.folder)["verdict"]) == (4, [("docs", True, line)] * 2, "fails")
    for words in (headline, "Nothing to run: docs/index.md", f"::error file=docs/more/b.md,line={line},"):
        assert words in done.stdout
    assert all(
        headline in done.read(name) and "docs/ruby.md" in done.read(name) for name in ("report.md", "report.html")
    )
    assert "steps-failed=2\n" in (cli.folder / "outputs").read_text()
    suites = {each.get("name"): each.get("skipped") for each in ElementTree.fromstring(done.read("junit.xml"))}
    assert (len(suites), suites["docs/index.md"]) == (5, "1")
    assert json.loads(cli("report", "audit-results", "--json").stdout) == done.card

    subprocess.run(["git", "apply", "audit-results/fix.patch"], cwd=cli.folder, check=True)
    mended = cli("check", "docs", "--exclude", "ruby.md", *OFFLINE)
    assert (mended.code, (mended.folder / "fix.patch").exists()) == (0, False)


def test_pages_share_an_install_and_see_nothing_of_each_other(cli, backend, request):
    clean = "test ! -e /tmp/server || ! kill -0 $(cat /tmp/server)\n! pgrep -f 'slee[p] 777'\nnode use.js"
    page = (
        INSTALL
        + "Save this as `use.js`:\n\n"
        + fence(LEAVES_TRACES, "js")
        + fence(f"{clean}\nexport LEFT=1\nsetsid -f sleep 777", "sh")
    )
    alone = fence("import os\nassert sorted(os.listdir()) == ['widget']", "python")
    write(cli, {"docs/a.md": page, "docs/b.md": "# Moved\n\n" + page, "docs/c.md": page, "docs/d.md": alone})
    done = cli(
        "check", "docs", "--setup", WIDGET, "--network", "none", "--sandbox", request.node.callspec.params["backend"]
    )
    assert (done.code, done.card["coverage"]["skipped"]) == (0, []), done.stdout

    def install_in(name):
        events = journey_of(cli, name)
        [opened] = (event["prepared_for"] for event in events if event["type"] == "sandbox_opened")
        [ran] = (event for event in events if event["type"] == "command_ran" and "npm install" in event["command"])
        [tried] = (event["attempt"] for event in events if ran["id"] in event.get("attempt", {}).get("events", ()))
        return opened, ran["seconds"], tried["step"]["page"]

    seconds = install_in("docs-a-md")[1]
    assert [install_in(f"docs-{name}-md") for name in "bc"] == [("a.md", seconds, "b.md"), ("a.md", seconds, "c.md")]


def test_a_set_up_that_leaves_a_process_running_is_run_for_each_page(cli):
    write(cli, dict.fromkeys(["a.md", "b.md"], fence("import os\nos.kill(int(open('pid').read()), 0)", "python")))
    done = cli("check", "a.md", "b.md", "--setup", "setsid sleep 60 >/dev/null 2>&1 & echo $! >pid", *OFFLINE)
    assert (done.code, [event["prepared_for"] for event in journey_of(cli, "b-md") if "tools" in event]) == (0, [""])


def test_one_plan_holds_a_sites_known_faults_and_a_change_that_touches_no_page_passes(cli):
    write(cli, {"docs/a.md": FAULTY, "docs/b.md": FAULTY, "docs/c.md": SOUND, "docs/api/d.md": FAULTY})
    subprocess.run(["git", "init", "-q"], cwd=cli.folder, check=True)
    assert cli("plan", "docs", "--exclude", "api", "--output", "ci/plan.toml", *OFFLINE).code == 0
    assert cli("check", "--plan", "ci/plan.toml", "--accept").code == 0
    plan = tomllib.loads((cli.folder / "ci/plan.toml").read_text())
    assert (plan["pages"], [entry["page"] for entry in plan["blocks"]]) == (["../docs"], ["docs/a.md", "docs/b.md"])

    shutil.rmtree(cli.folder / "audit-results")
    script = "git add -A; git -c user.name=A -c user.email=a@localhost commit -qm Docs"
    subprocess.run(script, shell=True, cwd=cli.folder, check=True)
    idle = cli("check", "--plan", "ci/plan.toml", "--changed-since", "HEAD")
    assert (idle.code, "Nothing to check: no page has changed" in idle.stdout, idle.card["steps"]) == (0, True, [])
    write(cli, {"docs/a.md": SOUND, "docs/c.md": FAULTY})
    changed = cli("check", "--plan", "ci/plan.toml", "--changed-since", "HEAD")
    assert (changed.code, [finding["page"] for finding in changed.card["findings"]]) == (4, ["docs/c.md"])
    assert "The accepted fault at docs/a.md" in changed.stdout


def test_a_site_with_nothing_to_run_is_not_verified(cli):
    write(cli, {"docs/a.md": "# A\n", "docs/b.md": fence("pip install widget", "sh")})
    done = cli("check", "docs", "--setup", "true || pip install widget", *OFFLINE)
    assert (done.code, "Not verified: 2 pages with nothing to run" in done.stdout) == (3, True)


def test_a_tutorials_folder_serves_plan_init_run_and_shell_alike(cli):
    write(cli, PARTS)
    assert cli("plan", "docs", "--in-order", *OFFLINE).code == 0
    checked = cli("check", "--plan", "plan.toml")
    assert (checked.code, "Not in the navigation, and so not followed: old.md" in checked.stdout) == (0, True)
    assert cli("init", "docs", "--in-order", "--exclude", "old.md", "--output", "ci/audit.toml", *OFFLINE).code == 0
    audited = cli("run", "ci/audit.toml", "--reader", "literal")
    assert (audited.code, audited.card["score"], audited.card["warnings"]) == (0, 100, [])
    with cli.start("shell", "docs", "--in-order", "--page", "docs/start.md", *OFFLINE, stdin=subprocess.PIPE) as shell:
        assert shell.communicate("ls")[0] == "shop.py\n"


def test_an_agent_follows_each_page_and_a_plan_is_taken_from_its_runs(cli, model_server):
    page = "Create a folder named `out`.\n\n" + fence("python -c \"open('out/a', 'w')\"", "sh")
    write(cli, {"docs/a.md": page, "docs/b.md": page, "docs/index.md": "# Words\n"})
    model_server.by_step(run("mkdir out"), run("python -c \"open('out/a', 'w')\""))
    done = cli("run", "docs", "--model", "scripted", "--model-base-url", model_server.url, "--workers", "2", *OFFLINE)
    assert (done.code, [each["score"] for each in summary_of(done.folder)["runs"]]) == (0, [100, 100])
    assert cli("plan", "docs", "--from", "audit-results").code == 0
    entries = tomllib.loads((cli.folder / "plan.toml").read_text())["blocks"]
    assert [(entry["page"], entry["run"]) for entry in entries] == [("a.md", "mkdir out"), ("b.md", "mkdir out")]
