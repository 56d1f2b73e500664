"""Which pages a site has, and what each is checked with. Nothing here needs a sandbox."""

import subprocess
from pathlib import Path

import pytest

from auditor.config.adhoc import audit_of_page, audit_of_plan
from auditor.config.loading import load_audit, load_plan
from auditor.docs.changes import Changes
from auditor.errors import UsageError
from auditor.shared_installs import install_of
from auditor.suite.site_plan import Docs
from auditor.suite.site_results import joined_patch
from auditor.summary import Gate
from tests.support.replays import fence, plan_of
from tests.support.suites import write_audit

RUNS = fence("print(1)", "python")


@pytest.fixture(autouse=True)
def in_the_folder(cli, monkeypatch):
    monkeypatch.chdir(cli.folder)


def git(*arguments):
    subprocess.run(["git", "-c", "user.name=A", "-c", "user.email=a@localhost", *arguments], check=True, stdout=-3)


def commit(cli, files):
    for name, text in files.items():
        cli.write(name, text)
    git("init", "-qb", "main") if not Path(".git").exists() else None
    git("add", "-A")
    git("commit", "-qm", "More")


def outline(*places, exclude=(), since=None):
    docs = Docs(places, audit_of_page(*places), exclude=exclude)
    return docs.as_suite(Gate(), Changes(since) if since else None).suite.outline


def planned(file):
    plan = load_plan(file)
    return Docs(plan.pages, audit_of_plan(file), file.parent, plan.exclude)


def titles(of):
    return sorted(cell.audit for cell in of.cells)


def test_a_folder_is_every_page_that_a_reader_would_meet(cli):
    pages = ["docs/build/index.md", "docs/index.md", "docs/whole.md"]
    others = [
        ".hidden/a.md",
        "node_modules/a/README.md",
        "private.md",
        "api/a.md",
        "CHANGES.md",
        "llms.txt",
        "_part.md",
    ]
    files = dict.fromkeys([*pages, *(f"docs/{name}" for name in others)], RUNS)
    files |= {".gitignore": "private.md\n", "docs/theme/main.html": "<pre>ls</pre>", "docs/about.md": "# Words\n"}
    commit(cli, files | {"docs/whole.md": '--8<-- "_part.md"\n'})
    found = outline("docs", "docs/index.md", exclude=["docs/api", "CHANGE*"])
    assert (titles(found), found.site.nothing_to_run) == (pages, ("docs/about.md",))


def test_a_folder_with_no_page_is_refused(cli):
    cli.write("docs/a.md", RUNS)
    with pytest.raises(UsageError, match="no page in docs that is not excluded"):
        outline("docs", exclude=["*.md"])


def test_only_pages_whose_text_or_includes_changed_on_this_branch_are_taken(cli):
    files = dict.fromkeys(["docs/same.md", "docs/edited.md", "docs/theirs.md"], RUNS)
    files |= {f"docs/{name}.md": fence(f'--8<-- "src/{name}.py"', "python") for name in ("uses", "lost", "keeps")}
    commit(cli, files | {f"src/{name}.py": "print(1)\n" for name in ("uses", "lost", "keeps")})
    git("branch", "mine")
    commit(cli, {"docs/theirs.md": RUNS * 2})
    git("checkout", "-q", "mine")
    commit(cli, {"src/uses.py": "print(2)\n"})
    cli.write("docs/edited.md", RUNS * 2)
    cli.write("docs/new.md", RUNS)
    Path("src/lost.py").unlink()
    found = outline("docs", since="main")
    assert (titles(found), found.site.unchanged) == ([f"docs/{n}.md" for n in ("edited", "lost", "new", "uses")], 3)


def test_a_changed_plan_takes_every_page_and_a_tutorial_is_taken_whole(cli):
    commit(cli, {"docs/1.md": RUNS, "docs/2.md": RUNS, "plan.toml": 'version = 1\npages = ["docs"]\n'})
    tutorial = Docs(["docs"], audit_of_page("docs", in_order=True))
    assert tutorial.as_one_run(Changes("HEAD")) is None
    file = cli.write("plan.toml", 'version = 1\npages = ["docs"]\nnetwork = "none"\n')
    assert len(planned(file).as_suite(Gate(), Changes("HEAD")).suite.audits) == 2
    cli.write("docs/2.md", RUNS * 2)
    assert tutorial.as_one_run(Changes("HEAD")) is tutorial.audit


@pytest.mark.parametrize("ref", ["nowhere", "--output=stolen"])
def test_a_commit_that_git_does_not_know_is_refused(cli, ref):
    commit(cli, {"docs/a.md": RUNS})
    with pytest.raises(UsageError, match="Git does not know"):
        outline("docs", since=ref)
    assert not Path("stolen").exists()


def test_a_sites_entries_go_to_their_own_pages_and_a_lost_one_is_named(cli):
    commit(cli, {"docs/a.md": RUNS + fence("acme deploy", "sh"), "docs/b.md": RUNS + fence("acme deploy", "sh")})
    plan = 'version = 1\npages = ["docs"]\n[[blocks]]\ncontaining = "acme deploy"\nskip = true\n'
    plan += '[[blocks]]\ncontaining = "print(1)"\npage = "b.md"\nskip = true\n'
    pages = planned(cli.write("plan.toml", plan)).pages
    assert [[entry.containing for entry in each.audit.target.blocks] for each in pages] == [
        ["acme deploy"],
        ["acme deploy", "print(1)"],
    ]
    # An audit of one page may use the plan of its whole site.
    target = load_audit(write_audit(cli, "a", None, target={"plan": "plan.toml"})).target
    assert (target.plan, target.then_pages, len(target.blocks)) == (None, (), 2)
    with pytest.raises(UsageError, match=r"plan\.toml: entry 2 .* has lost its block"):
        assert planned(cli.write("plan.toml", plan.replace("b.md", "c.md"))).pages


def test_pages_share_an_install_only_if_they_do_the_same_up_to_it():
    def install(*commands, before=""):
        return install_of(plan_of(before + fence("\n".join(commands), "sh") + RUNS).steps)

    usual = install("mkdir app", "pip install humanize", "mkdir one")
    assert len(usual) == 2
    assert usual == install("mkdir app", "pip install humanize", "mkdir other", before="# Other\n\nMore words.\n\n")
    assert usual != install("mkdir web", "pip install humanize")
    assert install("cd <your-folder>", "pip install humanize") == ()


def test_fixes_of_a_file_that_several_pages_include_give_a_patch_that_applies(cli):
    lines = [f"line {number}\n" for number in range(40)]
    commit(cli, {"docs/a.py": "".join(lines)})

    def fix(at, text):
        cli.write("docs/a.py", "".join([*lines[:at], text, *lines[at + 1 :]]))
        diff = subprocess.check_output(["git", "diff", "--relative"], cwd="docs", text=True)
        return "".join(line for line in diff.splitlines(True) if not line.startswith("index ")), "docs"

    patch = joined_patch([fix(30, "late\n"), fix(5, "early\nand more\n"), fix(30, "late\n"), fix(31, "beside it\n")])
    git("checkout", "-q", ".")
    git("apply", cli.write("fix.patch", patch))
    assert Path("docs/a.py").read_text() == "".join(
        [*lines[:5], "early\nand more\n", *lines[6:30], "late\n", *lines[31:]]
    )
    assert "Two fixes of docs/a.py overlap" in patch
