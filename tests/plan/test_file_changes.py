"""Blocks that change a file which an earlier block has saved."""

import pytest

from auditor.plan.file_changes import inserted
from auditor.verdict import judge
from tests.support.replays import block, fence, plan_of

FACTORY = "import acme\n\ndef make(settings=None):\n    app = acme.App()\n    return app"
ROUTER = "import { a } from 'acme';\nexport const all = a({\n  one: 1,\n});"


@pytest.mark.parametrize(
    ("old", "excerpt", "new"),
    [
        (
            FACTORY,
            "def make():\n    app = ...\n    # existing code omitted\n    app.more()\n    return app",
            FACTORY.replace("    return", "    app.more()\n    return"),
        ),
        ("APPS = [\n    'a',\n]", "APPS = [\n    'b',\n    ...\n]", "APPS = [\n    'b',\n    'a',\n]"),
        (
            ROUTER,
            "import { a, b } from 'acme';\nexport const all = a({\n  // ...\n  two: b(),\n});",
            "import { a, b } from 'acme';\nexport const all = a({\n  one: 1,\n  two: b(),\n});",
        ),
        ("A = 1\nB = 2", "A = 1\n...\nC = 3", "A = 1\nB = 2\nC = 3"),
        ("A = 1", "...\nC = 3", None),
    ],
)
def test_new_lines_go_where_the_lines_around_them_say(old, excerpt, new):
    rows = inserted(*([(line, None) for line in text.split("\n")] for text in (old, excerpt)))
    assert (rows and "\n".join(line for line, _ in rows)) == new


@pytest.mark.parametrize(
    ("name", "label", "first", "second", "edit"),
    [
        ("app.py", "python", FACTORY, "def make():\n    ...\n    return app", "insert"),
        ("test_app.py", "python", "import acme\ndef test_a(): pass", "def test_b(client): pass", "update"),
        ("pyproject.toml", "toml", "[project]\nname = 'a'", "[tool.acme]\nsize = 1", "append"),
        ("pyproject.toml", "toml", "[project]\nname = 'a'", "[project]\nname = 'b'", "replace"),
    ],
)
def test_a_later_block_replaces_a_file_only_if_it_is_a_new_version_of_it(name, label, first, second, edit):
    *_, last = (step for step in plan_of(block(label, first, name) + block(label, second, name)).steps if step.path)
    assert (last.edit, last.skip) == (edit, None)


def test_installing_the_project_that_the_page_has_written_is_a_step():
    page = fence("pip install acme", "sh") + block("toml", "[project]", "pyproject.toml") + fence("pip install -e .")
    assert [step.skip for step in plan_of(page).steps] == [None] * 3


def test_changes_are_made_to_the_saved_files(replayed):
    page = (
        block("python", "def sizes():\n    found = [1]\n    return found", "shop.py")
        + block("python", "def sizes():\n    # ...\n    found.append(2)\n    return found", "shop.py")
        + block("json", '{\n  ...\n  "home": "http://a.test", // where it lives\n}', "package.json")
        + fence("$ python -c 'import shop; print(shop.sizes())'\n[1, 2]\n$ grep -c a.test package.json", "console")
        + block("python", "def other():\n    ...\n    return 1", "shop.py")
    )
    assert [attempt.why and attempt.why.reason for attempt in replayed(page)] == [*[None] * 5, "fragment"]


@pytest.mark.parametrize(("name", "is_proven"), [("weights", True), ("colours", False)])
def test_a_guess_about_a_file_leaves_no_doubt_about_a_name_that_no_block_has(follow, name, is_proven):
    page = (
        block("python", "import json\ndef sizes():\n    return []", "shop.py")
        + block("python", "def sizes():\n    # ...\n    return []", "shop.py")
        + "It should have colours too.\n\n"
        + fence(f"python -c 'import shop; shop.{name}()'", "sh")
    )
    assert [finding.proven for finding in judge(follow(page)).findings] == [is_proven]


def test_a_version_that_is_replaced_before_it_is_used_is_off_the_main_path():
    versions = "".join(block("js", f"export const size = {size};", "src/size.js") for size in (1, 2))
    page = versions + block("js", 'import { size } from "./size.js";\nconsole.log(size);', "src/index.js")
    assert [(step.kind, step.main_path) for step in plan_of(page).steps] == [
        ("file", False),
        ("file", True),
        ("file", True),
        ("command", True),
    ]


def test_settings_are_merged_into_the_projects_file_that_a_tool_has_made(replayed):
    page = (
        fence("printf '[project]\\nname = \"a\"\\n' > pyproject.toml", "sh")
        + block("toml", "[project]\nversion = '1'\n[tool.acme]\nsize = 1", "pyproject.toml")
        + block("toml", "[tool.acme]\nsize = 2", "pyproject.toml")
        + fence("import tomllib\nsettings = tomllib.load(open('pyproject.toml', 'rb'))", "python")
        + fence("assert (settings['project']['name'], settings['tool']['acme']['size']) == ('a', 2)", "python")
    )
    assert {attempt.outcome for attempt in replayed(page)} == {"passed"}


def test_of_two_files_in_a_sentence_the_block_is_the_one_that_it_is_said_to_fill():
    page = "Clear out the text in `a.py` and create `b.py` with this code:\n\n" + fence("import io", "python")
    assert plan_of(page).steps[0].path == "b.py"


def test_a_relative_import_that_we_ran_outside_its_package_does_not_fail_the_page(follow):
    page = fence("import json\njson.dumps(1)", "python") + fence("import io\nfrom .shop import app\napp(io)", "python")
    assert judge(follow(page)).verdict == "passed"
