from functools import partial

import pytest

PAGE = """```console
$ mkdir app && cd app
$ export COLOUR=red
$ touch later
```
"""


def test_the_terminal_stands_where_the_page_left_it_at_the_line(cli, on_terminal, backend, request):
    name = request.node.callspec.params["backend"]
    cli.configure(
        PAGE,
        setup_commands=["export SHAPE=round"],
        network="none",
        model_api_key_env="UNSET_KEY",
        model_base_url="http://localhost:1",
    )
    screen = on_terminal(partial(cli.start, "shell", "audit.toml", "--line", "3", "--sandbox", name))
    screen.expect("Ran 2 of 2 instructions up to line 3")
    screen.expect("sandbox:/workspace/repo/app$ ")
    screen.type("test -t 0 && echo $SHAPE-$COLOUR-$(ls)-\n")
    screen.expect("round-red--")
    screen.type("exit 7\n")
    assert screen.process.wait(30) == 7


def test_a_page_opens_an_untouched_sandbox(cli, on_terminal, bubblewrap_backend):
    cli.write("page.md", PAGE)
    screen = on_terminal(partial(cli.start, "shell", "page.md", "--sandbox", "bubblewrap"))
    screen.expect("sandbox:/workspace/repo$ ")
    screen.type("echo files=$(ls | wc -l)\n")
    screen.expect("files=0")
    screen.expect("sandbox:/workspace/repo$ ")  # A Ctrl-D that comes before the prompt is lost.
    screen.type("\x04")
    assert screen.process.wait(30) == 0


def test_piped_commands_run_and_the_shell_ends(cli, bubblewrap_backend):
    cli.write("page.md", PAGE)
    with cli.write("script", "pwd\nfalse\n").open() as script:
        outcome = cli.finish(cli.start("shell", "page.md", "--line", "2", "--sandbox", "bubblewrap", stdin=script))
    assert (outcome.stdout, outcome.code) == ("/workspace/repo/app\n", 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [(("--line", "9", "--sandbox", "bubblewrap"), "page.md ends at line 5"), (("--sandbox", "hf"), "has no terminal")],
)
def test_what_cannot_be_done_is_refused_before_a_sandbox_starts(cli, bubblewrap_backend, options, message):
    cli.write("page.md", PAGE)
    outcome = cli("shell", "page.md", *options)
    assert outcome.code == 1
    assert message in outcome.stderr
    assert "Started" not in outcome.stderr
