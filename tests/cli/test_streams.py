import io
import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from auditor.cli.streams import GuardedOutput

PAGE = """# Hello ##[group]title

```python
print("one\\r::add-mask::two\\n \\t::stop-commands::three")
import json; json.absent("##[error]four")
```
"""


def commands_in(log):
    """The names that the runner's ActionCommand.TryParseV2 and TryParse would look up, line by line."""
    names = []
    for line in re.split(r"[\r\n]", log.removeprefix("\ufeff")):
        found = re.match(r"::(\w\S*?)( .*?)?::", line.lstrip()) or re.search(r"##\[([^\] ]*).*\]", line)
        names += [found[1]] if found else []
    return names


def through_the_guard(writes):
    guarded = GuardedOutput(log := io.BytesIO())
    for text in writes:
        guarded.write(text.encode())
    return log.getvalue().decode()


@given(st.lists(st.sampled_from(["#", "##", "[", "[error]", ":", "::", "error::", "\n", "\r", " ", "\u00a0", "x"])))
def test_no_command_gets_through_however_it_is_split(writes):
    log = through_the_guard(writes)
    assert commands_in(log) == []
    assert log == through_the_guard(["".join(writes)])
    assert log.replace(" ", "") == "".join(writes).replace(" ", "")


@pytest.mark.parametrize("text", ["## [1.0]", "std::cout", "│ ::error::", ":: a remark", "Run::\n\n  go", "é\r\n"])
def test_other_text_is_unchanged(text):
    assert through_the_guard([text]) == through_the_guard(text) == text


@pytest.mark.usefixtures("bubblewrap_backend")
@pytest.mark.parametrize("options", [[], ["--json"]])
def test_only_our_own_annotations_reach_the_log_as_commands(cli, options):
    cli.write("page.md", PAGE)
    cli.env["GITHUB_ACTIONS"] = "true"
    outcome = cli("check", "page.md", "--sandbox", "bubblewrap", "--network", "none", *options)
    log = outcome.stdout + outcome.stderr
    ours = re.findall(r"^::error (?:file|title)=", log, re.MULTILINE)
    assert commands_in(log) == ["error"] * len(ours) != []
    assert "##[" not in log
    assert "[error]four" in log
    if options:
        assert json.loads(outcome.stdout) == outcome.card


@pytest.mark.parametrize("encoding", ["utf-8", "ascii"])
def test_an_error_message_is_no_command_either(cli, encoding):
    cli.env["PYTHONIOENCODING"] = encoding
    outcome = cli("validate", "##[error]a\n::error::b.toml")
    assert "error]a" in outcome.stderr
    assert commands_in(outcome.stderr) == []
