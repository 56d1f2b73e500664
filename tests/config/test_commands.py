"""What cannot work as typed is the config's fault, and is said before any reader is sent."""

import shutil

import pytest

from auditor.config import parse_audit
from auditor.config.syntax import parse_toml
from auditor.errors import UsageError
from tests.support.audits import SOUND_PAGE, TARGET

URL = "http://localhost:3000/"


def audit_with(check="false", **runtime):
    return parse_audit({"target": TARGET | {"validation_commands": [check]}, "runtime": runtime})


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"check": "grep -q 'bolt out"}, r"validation_commands\[0\]: Bash cannot parse it: unexpected EOF"),
        ({"check": "[[ a b ]]"}, "Bash cannot parse it: conditional binary operator"),
        ({"check": "ls !(a)"}, "Bash cannot parse it"),
        ({"check": "ls\0"}, "NUL"),
        ({"check": {"run": "if true; then ls", "contains": "a"}}, r"\[0\].run: Bash cannot parse"),
        ({"check": {"start": "npm start &&", "url": URL}}, r"\[0\].start: Bash cannot parse"),
        ({"check": "test\u00a0-f app.py"}, r"\[0\]: holds a no-break space \(U\+00A0\)"),
        ({"check": "echo '\u00a0' | grep \u201ca b\u201d"}, r"holds a curly quote \(U\+201C\)"),
        ({"check": "python -c \u2018print(1)\u2019"}, "Bash cannot parse it: .* It holds a curly quote"),
        ({"setup_commands": ["true", "pip install \u2013U pip"]}, r"setup_commands\[1\]: holds a dash"),
        ({"reader": "command", "reader_command": "agent ("}, "reader_command: Bash cannot parse"),
    ],
)
def test_a_command_that_cannot_work_is_refused_with_its_key_and_cause(keys, message):
    with pytest.raises(UsageError, match=message):
        audit_with(**keys)


@pytest.mark.parametrize(
    "commands",
    [
        [
            "grep -q '\u201cbolt\u201d' out",
            'test "$(cat out)" = "7\u00a0kB"',
            "grep -q it\u2019s out  # \u201cso\u201d",
        ],
        ["cat >a.md <<EOF\n\u201cHello\u201d\nEOF"],
        ["shopt -s extglob", "rm !(a)"],
    ],
)
def test_a_lookalike_that_may_be_meant_and_optional_syntax_are_taken(commands):
    assert audit_with(setup_commands=commands).runtime.setup_commands == tuple(commands)


def test_a_command_is_parsed_and_never_run(tmp_path):
    audit_with(f"set +n\ntouch {tmp_path}/a $(touch {tmp_path}/b)")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[target]\nname\u00a0= "a"\n', "line 2 has a no-break space"),
        ('task = "say \u201chi\u201d"\nname = \u201ca\u201d\n', r"line 2 has a curly quote \(U\+201C\)"),
        ('name = "a\u201d\r\ntask = \u201cb"\r\n', r"line 1 has a curly quote \(U\+201D\)"),
        ('task = """a\nb\u201d\u201d\u201d\nname = "c"\n', "line 2 has a curly quote"),
        ('task = "say \u201chi\u201d" oops\n', "Expected newline"),
        ("# \u201cnote\u201d\nname = a\n", "Invalid value"),
        ('```toml\nname = "a"\n```\n', "line 1 is a Markdown fence"),
    ],
)
def test_what_pasting_leaves_in_toml_is_named_only_if_it_is_the_cause(text, message):
    with pytest.raises(UsageError, match=message):
        parse_toml(text)


def test_an_unparsable_check_is_a_config_error_or_with_no_bash_here_an_invalid_run(cli, bubblewrap_backend):
    cli.configure(SOUND_PAGE, {"validation_commands": [{"start": "serve 'it", "url": URL}]}, reader="literal")
    for command in ("validate", "run"):
        refused = cli(command, "audit.toml")
        assert (refused.code, "[0].start: Bash cannot parse it" in refused.stderr) == (1, True)

    (cli.folder / "bwrap").symlink_to(shutil.which("bwrap"))
    cli.env["PATH"] = str(cli.folder)
    invalid = cli("run", "audit.toml")
    assert (invalid.card["stop"], invalid.card["score"]) == ("broken_check", None)
    assert "[0].start: Bash cannot parse it" in " ".join(invalid.stdout.split())
