"""What each ecosystem makes of its commands and of its code, without running either."""

import pytest

from auditor.ecosystems import analyze, install_in, invocation_of
from auditor.ecosystems.protocol import Role
from auditor.reasons import Reason
from auditor.shell import first_command


@pytest.mark.parametrize(
    ("line", "packages", "is_native"),
    [
        ("python3.12 -m pip install -U 'Acme_SDK[cli]>=2'", ("acme-sdk",), True),
        ("pip install -U pip wheel acme", ("acme",), True),
        ("pip install --index-url mirror -r needs.txt acme", ("acme",), True),
        ("uv add acme", ("acme",), False),
        ("npm i -D @acme/cli@2 zed", ("@acme/cli", "zed"), True),
        ("mkdir app && cd app && yarn global add acme", ("acme",), False),
    ],
)
def test_an_install_names_its_packages(line, packages, is_native):
    install = install_in(line)
    assert (install.packages, install.is_native) == (packages, is_native)


@pytest.mark.parametrize("line", ["echo pip install acme", "pip install -e .", "# npm install acme", "acme install b"])
def test_what_only_looks_like_an_install_is_none(line):
    assert install_in(line) is None


@pytest.mark.parametrize(
    ("line", "role", "target"),
    [
        ("python -u app.py --loud", Role.RUN_FILE, "app.py"),
        ("uv run app.py", Role.RUN_FILE, "app.py"),
        ("python3 -c 'print(1)'", Role.RUN_CODE, "print(1)"),
        ("python - <<EOF\nprint(1)\nEOF", Role.RUN_CODE, "print(1)"),
        ("python3 -m venv .venv", Role.MAKE_ENVIRONMENT, ".venv"),
        ("python", Role.OPEN_PROMPT, ""),
        ("python -m pytest", Role.FIND_FILES, ""),
        ("acme --app shop run", Role.LOAD_FILE, "shop.py"),
        ("node app", Role.RUN_FILE, "app.js"),
        ("npx acme init", Role.FETCH_AND_RUN, "acme"),
        ("npm uninstall acme", Role.UNINSTALL, ""),
    ],
)
def test_a_command_has_a_role(line, role, target):
    invocation = invocation_of(first_command(line))
    assert (invocation.role, invocation.target) == (role, target)


@pytest.mark.parametrize(
    ("language", "source"),
    [
        ("python", "from acme import make as build\nbox = build(size)\nprint(box)"),
        ("javascript", "import { make as build } from 'acme'\nconst box = build(size)\nconsole.log(box)"),
        ("javascript", "const { make: build } = require('acme')\nconst box = build(size)\nconsole.log(box)"),
    ],
)
def test_code_is_read_into_imports_names_and_statements(language, source):
    info = analyze(language, source)
    assert [(each.module, each.name) for each in info.imports] == [("acme", "build")]
    assert (info.defined, info.free) == ({"build", "box"}, {"size"})
    assert [each.kind for each in info.statements] == ["import", "other", "expression"]


@pytest.mark.parametrize("words", ["document.title", "app.listen(80)", "{…}", "<b>a</b>", "require(`b`)", "let a: B"])
@pytest.mark.parametrize("source", ["console.log('{}')", "console.log(1) // {}", "/* {} */ console.log(1)"])
def test_words_in_javascripts_strings_and_comments_decide_nothing(source, words):
    info = analyze("javascript", source.format(words))
    assert info.is_valid
    assert not (info.obstacle or info.has_gap or info.starts_a_server or info.imports or info.free)


@pytest.mark.parametrize(
    ("source", "reason"),
    [("document.title = 'a'", Reason.NEEDS_BROWSER), ("const a = <b>c</b>", Reason.NEEDS_BUILD)],
)
def test_the_same_words_in_its_code_do(source, reason):
    assert analyze("javascript", source).obstacle.reason is reason


def test_a_spread_is_no_gap():
    assert not analyze("javascript", "const all = [...some, 1]").has_gap
    assert analyze("javascript", "const all = make({\n  ...\n})").has_gap
