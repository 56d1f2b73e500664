"""Real Git, and each way by which a local file could leave."""

import io
import os
import subprocess
import zipfile

import pytest
import tomli_w

from auditor import bundled
from auditor.config import Runtime
from auditor.config.additions import read_additions
from auditor.errors import PageError, UsageError
from auditor.hub import deployment
from auditor.suite import plan_suite
from auditor.suite.jobs.bundle import pack
from auditor.suite.jobs.job_spec import JobSpec
from auditor.suite.jobs.shard import track_files
from tests.support.audits import TARGET


@pytest.fixture
def project(tmp_path, monkeypatch):
    """Writes files, then runs a script among them. Every page holds `zebra`."""
    top = tmp_path / "my project"
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)

    def make(pages, script, **files):
        for name, content in (dict.fromkeys(pages, "zebra") | files).items():
            (top / name).parent.mkdir(parents=True, exist_ok=True)
            (top / name).write_text(content)
        subprocess.run(["bash", "-ec", script], cwd=top, check=True, capture_output=True)
        return top

    return make


def found(browser):
    return {hit.url for hit in browser.search("zebra")}


def refusal(browser, link, **where):
    with pytest.raises(PageError) as raised:
        browser.read(link, **where)
    assert raised.value.problem == "refused"
    return raised.value.detail


COMMIT = "git -c user.name=a -c user.email=a@b.test commit -qm a"


@pytest.mark.parametrize(
    ("private", "script"),
    [
        ("private/notes.md", "git init; echo private/ >.gitignore"),
        ("docs/deep/notes.md", "git init; echo notes.md >docs/.gitignore"),
        ("notes.md", "git init; echo notes.md >.git/info/exclude"),
        ("notes.md", "git init; mkdir -p ~/.config/git; echo notes.md >~/.config/git/ignore"),
        ("notes.md", "git init; echo notes.md >~/mine; git config core.excludesFile ~/mine"),
        ("notes.md", "git init; echo '*.md' >.gitignore; git add -f README.md docs/guide.md"),
        ("docs/notes.md", "git init; echo docs/ >.gitignore; git add -f docs/guide.md"),
        ("docs/notes.md", "git init; printf 'docs/*\n!docs/guide.md' >.gitignore"),
        ("docs/g*.md", "git init; git add docs/guide.md; echo 'g\\*.md' >.gitignore"),
        (":é notes.md", "git init; echo '*notes.md' >.gitignore"),
        ("docs/notes.md", f"git init; (cd docs; git init; git add guide.md; {COMMIT}; echo n* >.gitignore); git add ."),
        ("docs/notes.md", "git init; git init docs; echo notes.md >docs/.git/info/exclude"),
        ("docs/notes.md", "git init; git init docs; echo notes.md >.gitignore"),
        ("clone/README.md", "git init; git init clone; git -C clone add .; echo clone >.gitignore"),
        ("notes.md", "git init --separate-git-dir ../elsewhere; echo notes.md >../elsewhere/info/exclude"),
        ("notes.md", "echo notes.md >.gitignore"),
        ("notes.md", "echo notes.md >../.gitignore"),
    ],
)
def test_an_ignored_page_is_neither_read_nor_searched_nor_included(project, browse, private, script):
    readme = "zebra\n\n" + "".join(f"{{% include '{name}' %}}\n\n" for name in (private, "alias.md"))
    top = project([private, "docs/guide.md"], script, **{"README.md": readme})
    (top / "alias.md").symlink_to(top / private)
    browser = browse(top)
    assert found(browser) == {"README.md", "docs/guide.md"}
    assert "Git ignores it" in refusal(browser, private)
    assert "Git ignores it" in refusal(browser, "alias.md")
    assert [(code.text, "Git ignores it" in code.unresolved) for code in browser.entry().blocks[1:]] == [("", True)] * 2


def test_a_link_to_a_page_that_a_build_would_write_is_not_dead(project, browse):
    browser = browse(project(["README.md"], "git init; echo api/ >.gitignore"))
    assert refusal(browser, "api/index.md")
    with pytest.raises(PageError, match="no such file"):
        browser.read("gone.md")


def test_ignored_pages_do_not_use_up_the_search(project, browse):
    pages = ["README.md", "z/guide.md", *(f"cache/{number}.md" for number in range(300))]
    assert found(browse(project(pages, "git init; echo cache >.gitignore"))) == {"README.md", "z/guide.md"}


@pytest.mark.parametrize("entry", ["out/html", "out/html/index.md"])
@pytest.mark.parametrize("rule", ["echo out/ >>.gitignore", "echo 'out/*' >>.gitignore", "echo '*' >out/.gitignore"])
def test_docs_in_an_ignored_folder_open_that_folder_and_no_other(project, browse, entry, rule):
    site = {"out/html/index.md", "out/html/api/a.md", "out/b.md"}
    top = project([*site, "private/notes.md"], f"git init; echo private >.gitignore; {rule}")
    assert found(browse(top / entry)) == site


def test_a_project_inside_a_repository_that_ignores_everything_keeps_its_own_rules(project, browse):
    top = project(["README.md", "notes.md"], "git init ..; echo '*' >../.gitignore; echo notes.md >.gitignore")
    assert found(browse(top)) == {"my project/README.md"}


@pytest.mark.parametrize("docs", ["docs", ".github"])
def test_rules_that_ignore_all_but_the_docs_open_nothing_else(project, browse, docs):
    top = project([f"{docs}/README.md", "notes.md"], f"git init; printf '/*\n!/{docs}' >.gitignore")
    assert found(browse(top / docs)) == {f"{docs}/README.md"}


def test_an_ignored_page_that_the_user_names_is_served_alone(project, browse):
    top = project(["docs/a.local.md", "docs/b.local.md"], "git init; echo '*.local.md' >.gitignore")
    assert found(browse(top / "docs/a.local.md")) == {"docs/a.local.md"}


def test_a_named_page_that_is_a_link_to_an_ignored_one_is_refused(project, browse):
    top = project(["notes.md"], "git init; echo notes.md >.gitignore; ln -s notes.md README.md")
    with pytest.raises(PageError, match="Git ignores it"):
        browse(top / "README.md").entry()


@pytest.mark.parametrize("script", ["git init", "touch .gitignore"])
def test_without_git_only_the_named_page_is_served(project, browse, monkeypatch, script):
    top = project(["README.md", "guide.md"], script)
    monkeypatch.setenv("PATH", "")
    browser = browse(top / "README.md")
    assert found(browser) == {"README.md"}
    assert refusal(browser, "guide.md").endswith("install Git")


def test_a_folder_with_no_sign_of_git_needs_none(project, browse, monkeypatch):
    top = project(["README.md", "guide.md"], "true")
    monkeypatch.setenv("PATH", "")
    assert found(browse(top)) == {"README.md", "guide.md"}


@pytest.mark.parametrize("damage", ["echo 'gitdir: /gone' >.git", "git init; echo '[' >.git/config"])
def test_a_repository_that_git_cannot_read_is_kept_private(project, browse, damage):
    assert found(browse(project(["README.md", "guide.md"], damage) / "README.md")) == {"README.md"}


def test_another_users_checkout_is_judged_and_its_config_starts_no_program(project, browse, monkeypatch):
    script = "git init; git add README.md; echo '*.md' >.git/info/exclude; git config core.fsmonitor 'touch ran'"
    top = project(["README.md", "notes.md"], script)
    if os.geteuid() == 0:
        subprocess.run(["chown", "-R", "1234", top], check=True)
    monkeypatch.setenv("GIT_INDEX_FILE", "/a/hooks/index")
    assert found(browse(top)) == {"README.md"}
    assert not (top / "ran").exists()


def test_templates_skills_and_plugins_leave_out_what_is_ignored(project):
    script = "git init; echo '*.env' >.gitignore; git add -f kit/sample.env; ln -s ../top.env kit/alias"
    top = project(["kit/SKILL.md", "kit/prod.env", "kit/sample.env", "top.env"], script)
    added = read_additions(Runtime(reader="claude-code", template="kit", skills=["kit"], plugins=["kit"]), top)
    for files in (added.template, added.skills["kit"], added.plugins["kit"]):
        assert set(files) == {"SKILL.md", "sample.env"}


def test_a_template_that_is_built_into_an_ignored_folder_is_copied(project):
    top = project(["build/kit/app.py"], "git init; echo build >.gitignore")
    assert set(read_additions(Runtime(template="build/kit"), top).template) == {"app.py"}


def test_instructions_that_are_a_link_to_an_ignored_file_are_refused(project):
    top = project(["mine.md"], "git init; echo mine.md >.gitignore; ln -s mine.md AGENTS.md")
    with pytest.raises(UsageError, match="Git ignores"):
        read_additions(Runtime(reader="codex", agents_md="AGENTS.md"), top)


@pytest.mark.parametrize("start", ["git init; git add -f docs/kept.env docs/alias.md docs/index.md", "true"])
def test_a_job_is_sent_nothing_ignored_and_sees_the_docs_as_they_are_seen_here(project, browse, tmp_path, start):
    audit = tomli_w.dumps({"target": TARGET | {"docs_url": "docs"}})
    files = {"a.toml": audit, "docs/index.md": "--8<-- 'kept.env'", "docs/notes.md": "hush", "docs/prod.env": "hush"}
    rules = "printf '*.env\nnotes.md' >docs/.gitignore; ln -s notes.md docs/alias.md"
    top = project(["docs/kept.env"], f"{rules}; {start}", **files)
    bundle = pack(JobSpec(plan=plan_suite([top / "a.toml"]), workers=1, max_cost_usd=None, fix=False))
    with zipfile.ZipFile(io.BytesIO(bundle)) as archive:
        local = [name for name in archive.namelist() if name.startswith("files/")]
        assert not any(b"hush" in archive.read(name) for name in local)
        archive.extractall(tmp_path / "job", local)
    track_files(tmp_path / "job")
    here, there = browse(top / "docs"), browse(tmp_path / "job/files/docs")
    assert found(here) == found(there)
    assert refusal(there, "notes.md", base=there.entry().url)


def test_deploying_from_a_checkout_leaves_out_what_is_ignored(project, monkeypatch):
    names = ["app.py", "requirements.txt", "space_README.md", "auditor/a.py", "auditor/x.env", "examples/a/x.env"]
    top = project(names, "git init; echo '*.env' >.git/info/exclude")
    monkeypatch.setattr(deployment, "_PACKAGE", top / "auditor")
    monkeypatch.setattr(bundled, "examples", lambda: top / "examples")
    assert set(deployment.space_files()) == {"app.py", "requirements.txt", "README.md", "auditor/a.py"}
