import tomllib
from functools import partial

import jsonschema
import pytest

from auditor.schemas import audit_schema

OFFLINE = ("--sandbox", "bubblewrap", "--network", "none")
PAGE = """# Greet "them" \\ [all] $(now) é

```console
$ mkdir app && cd app
$ export GREETING=Hello
```

Save this as `greet.py`:

```python
import os

print(os.environ["GREETING"], input("Your name: "))
```

```console
$ python greet.py
Your name: Ada
Hello Ada
```
"""
SERVER = """# Serve

Save this as `server.py`:

```python
import pathlib
from http.server import HTTPServer, SimpleHTTPRequestHandler

pathlib.Path("index.html").write_text("Open for business")
HTTPServer(("127.0.0.1", 8124), SimpleHTTPRequestHandler).serve_forever()
```

```console
$ python server.py
```

Open http://localhost:8124/ in a browser.
"""
SESSION = """# Sessions

```pycon
>>> import humanize
>>> unused = 1
>>> size = 48213
>>> humanize.intcomma(size)
'48,213'
```
"""

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")


def drafted(cli, name="audit.toml"):
    tables = tomllib.loads((cli.folder / name).read_text(encoding="utf-8"))
    jsonschema.validate(tables, audit_schema())
    return tables["target"]


def test_the_draft_of_a_sound_page_is_ready_by_the_command_that_init_prints(cli):
    cli.write("my docs/read me.md", "\ufeff" + PAGE.replace("\n", "\r\n"))
    cli.write("audits/audit.schema.json", "{}")
    outcome = cli("init", "my docs/read me.md", "--output", "audits/a.toml", "--env", "MODE=a b", *OFFLINE)
    assert outcome.stdout.endswith("  readiness-audit run audits/a.toml --reader literal\n")
    target = drafted(cli, "audits/a.toml")
    assert (target["name"], target["docs_url"]) == ('Greet "them" \\ [all] $(now) é', "../my docs/read me.md")
    command = "export GREETING=Hello && cd app && printf '%s\\n' Ada | python greet.py"
    assert target["validation_commands"] == [{"run": command, "contains": "Hello Ada"}]
    assert target["success_criteria"] == [f"`{command}` prints `Hello Ada`"]
    text = (cli.folder / "audits/a.toml").read_text(encoding="utf-8")
    assert text.startswith("#:schema ./audit.schema.json\n")
    assert tomllib.loads(text)["runtime"]["env"] == {"MODE": "a b"}

    card = cli("run", "audits/a.toml", "--reader", "literal").card
    assert card["score"] == 100
    assert card["checks"][0]["command"].endswith('| python greet.py", contains = "Hello Ada" }')


def test_a_server_becomes_a_short_check(cli):
    cli.write("page.md", SERVER)
    assert "Proven: `python server.py` starts a server" in cli("init", "page.md#serve", *OFFLINE).stdout
    check = {"start": "python server.py", "url": "http://localhost:8124/", "contains": "Open for business"}
    assert check in drafted(cli)["validation_commands"]
    assert drafted(cli)["docs_url"] == "page.md#serve"


def test_a_server_that_cannot_start_is_still_checked_as_a_server(cli):
    page = SERVER.replace("pathlib.Path", "pathlib.Paths").partition("Open http")[0]
    cli.write("page.md", page + "```console\n$ curl localhost:8124/index.html\nOpen for business\n```\n")
    assert "Not proven: " in cli("init", "page.md", *OFFLINE).stdout
    check = {"start": "python server.py", "url": "http://localhost:8124/index.html", "contains": "Open for business"}
    assert drafted(cli)["validation_commands"] == [check]


def test_a_request_with_long_options_gives_the_address_to_check(cli):
    request = "```console\n$ curl --silent --show-error localhost:8124/index.html\nOpen for business\n```\n"
    cli.write("page.md", SERVER.partition("Open http")[0] + request)
    cli("init", "page.md", *OFFLINE)
    check = {"start": "python server.py", "url": "http://localhost:8124/index.html", "contains": "Open for business"}
    assert check in drafted(cli)["validation_commands"]


def test_on_a_broken_page_the_check_that_it_cannot_pass_is_kept_and_flagged(cli):
    cli.write("page.md", PAGE.replace("os.environ", "os.environs") + "\n```console\n$ python --wrong greet.py\n```\n")
    outcome = cli("init", "page.md", *OFFLINE)
    assert outcome.code == 0
    assert "Line 13 of page.md failed: AttributeError" in outcome.stdout
    assert "Not proven: " in outcome.stdout
    assert "NOT PROVEN" in (cli.folder / "audit.toml").read_text(encoding="utf-8")
    assert "--wrong" not in str(drafted(cli))


def test_a_page_of_sessions_gets_checks_that_name_no_file(cli):
    cli.write(
        "page.md",
        "Run `pip install humanize`. See [more](https://humanize.docs.test/a), [x](https://b.test).\n\n" + SESSION,
    )
    outcome = cli("init", "page.md", "--sandbox", "bubblewrap", "--network", "packages")
    assert "Installing the product is enough" in outcome.stdout
    assert drafted(cli)["allowed_web_origins"] == ["https://humanize.docs.test"]
    assert drafted(cli)["success_criteria"] == [
        "The Python package humanize is installed",
        "`python -c 'import humanize; size = 48213; print(repr(humanize.intcomma(size)))'` prints `'48,213'`",
    ]


@pytest.mark.parametrize(
    ("page", "why"),
    [
        ("Only words.", "no command or example"),
        ("```python\nimport json\nprint(json.dumps(1))\n```\n\n```pycon\n>>> 6 * 7\n42\n```", "passes before anything"),
    ],
)
def test_no_audit_is_written_where_no_check_would_earn_anything(cli, page, why):
    cli.write("page.md", page)
    outcome = cli("init", "page.md", *OFFLINE)
    assert outcome.code == 3
    assert why in outcome.stdout
    assert outcome.stdout.endswith("readiness-audit check page.md --network none --sandbox bubblewrap\n")
    assert not (cli.folder / "audit.toml").exists()


def test_a_file_is_replaced_only_when_a_person_agrees(cli, on_terminal):
    cli.write("page.md", PAGE)
    mine = cli.write("audit.toml", "mine")
    assert "exists, and was left as it is" in cli("init", "page.md", "--yes", *OFFLINE).stderr
    assert mine.read_text() == "mine"

    screen = on_terminal(partial(cli.start, "init", "page.md", *OFFLINE))
    for question, answer in [("Replace it?", "y"), ("type another", "Greeter"), ("type another", "")]:
        screen.expect(question)
        screen.type(f"{answer}\n")
    screen.expect("--reader literal")
    assert drafted(cli)["name"] == "Greeter"
    assert drafted(cli)["task"].startswith("Follow")


def test_no_audit_is_written_whose_checks_would_pass_on_code_that_never_ran(cli, bubblewrap_backend):
    cli.write("page.md", '```ts title="site.ts"\nlet port: number = 80\n```\n\n```yaml title="site.yml"\na: 1\n```\n')
    outcome = cli("init", "page.md", "--network", "none", "--sandbox", "bubblewrap")
    assert (outcome.code, (cli.folder / "audit.toml").exists()) == (3, False)
    assert "code that never ran" in outcome.stdout


def test_a_javascript_example_with_no_file_is_checked_by_a_program_of_one_line(cli):
    install = "```sh\necho 'exports.twice = n => 2 * n' > twice.js\n```\n\n"
    cli.write("page.md", install + "```js\nconst { twice } = require('./twice') // ours\ntwice(21) //=> 42\n```\n")
    cli("init", "page.md", *OFFLINE)
    assert (
        """`node -p "const { twice } = require('./twice'); twice(21)"` prints `42`"""
        in drafted(cli)["success_criteria"]
    )
