"""The rules read a page as a newcomer would, and say where they guess."""

import pytest

from auditor.reasons import Guess, Reason
from tests.support.replays import fence, plan_of, saved

SERVER = saved("shop.py", "import acme\nacme.serve(port=8200)") + fence("python shop.py", "sh")
GREETER = saved("greet.py", "import sys\nprint('hi')") + fence("python greet.py", "sh")


def to_run(page, **keys):
    steps = [step for step in plan_of(page, **keys).steps if not step.skip]
    return [f"{step.edit} {step.path}" if step.kind == "file" else step.text for step in steps]


def reasons(page):
    return [step.skip.reason for step in plan_of(page).steps if step.skip]


def main_path(page):
    return [step.text for step in plan_of(page).steps if step.main_path]


@pytest.mark.parametrize("line", ['python3 -c "import io; open = 1"', "echo 'a; vim b'", "acme say 'docker push'"])
def test_words_inside_quotes_are_no_commands(line):
    assert to_run(fence(line, "sh")) == [line]


@pytest.mark.parametrize("line", ["(cd site && make)", "[ -d site ] || mkdir site"])
def test_a_command_need_not_start_with_a_word(line):
    assert to_run(fence(line, "sh")) == [line]


def test_a_global_install_is_no_alternative_where_the_page_uses_its_command():
    page = fence("npm install acme\nnpm install -g acme", "sh") + fence("acme build", "sh")
    assert to_run(page) == ["npm install acme", "npm install -g acme", "acme build"]


def test_every_version_of_a_file_is_run():
    first, second = (fence(f"import math\nprint(math.{name})", 'python title="sums.py"') for name in ("pi", "e"))
    assert to_run(first + second + fence("python sums.py", "sh")) == ["replace sums.py", "python sums.py"] * 2


def test_a_program_is_run_although_a_tool_only_loads_it():
    program = saved("shop.py", "import acme\nif __name__ == '__main__':\n    acme.main()")
    assert to_run(program + fence("acme --app shop check", "sh"))[1:] == ["python shop.py", "acme --app shop check"]


@pytest.mark.parametrize(("mark", "taken"), [("", "acme one"), (" default", "acme two")])
def test_the_tab_that_is_open_at_first_is_taken(mark, taken):
    tabs = [
        f'<TabItem value="{name}"{more}>\n\n{fence(f"acme {name}", "sh")}</TabItem>\n'
        for name, more in [("one", ""), ("two", mark)]
    ]
    assert to_run(f"<Tabs>\n{''.join(tabs)}</Tabs>\n", url="start.mdx") == [taken]


@pytest.mark.parametrize(
    "written",
    ["http://localhost:8201/cart?a=1", "<http://localhost:8201/cart?a=1>", "`http://localhost:8201/cart?a=1`"],
)
def test_an_address_in_prose_is_requested_with_its_port_and_path(written):
    visit = plan_of(f"{SERVER}Then visit {written}.").steps[-1]
    assert (visit.kind, visit.text, visit.guess) == ("visit", "http://localhost:8201/cart?a=1", None)


def test_an_address_that_is_only_mentioned_is_a_guess():
    assert plan_of(f"{SERVER}A proxy might sit at http://localhost:9000/.").steps[-1].guess is Guess.FROM_SENTENCE


@pytest.mark.parametrize(
    ("label", "module", "user", "path"),
    [
        ("python", "import io\nshelf = io.StringIO()", "from yourapp import shelf\nshelf.read()", "yourapp.py"),
        ("js", "export const shelf = []", "import { shelf } from './store.js'\nshelf.pop()", "store.js"),
    ],
)
def test_a_later_import_names_an_earlier_block_and_the_plan_says_that_it_guessed(label, module, user, path):
    file, *later = plan_of(fence(module, label) + fence(user, label)).steps
    assert (file.kind, file.path, file.guess) == ("file", path, Guess.FILE_NAME)
    assert not any(step.skip for step in later)


def test_a_fragment_that_a_command_then_tries_joins_its_file():
    page = GREETER + "It can say more:\n\n" + fence("print(sys.argv)", "python") + fence("python greet.py you", "sh")
    assert to_run(page)[2:] == ["update greet.py", "python greet.py you"]
    assert plan_of(page).steps[2].guess is Guess.ADDED_TO_FILE


def test_running_the_tests_is_a_step_only_where_the_reader_wrote_them():
    running = "## Running the tests\n\n" + fence("python -m unittest", "sh")
    written = saved("test_sums.py", "import unittest\nclass Sums(unittest.TestCase): pass")
    assert to_run(f"# Start\n\n{written}{running}")[-1] == "python -m unittest"
    assert reasons(f"# Start\n\n{GREETER}{running}") == [Reason.CONTRIBUTORS]


@pytest.mark.parametrize(
    "lead_in", ["Never run this:", "You don't need to type:", "Wrong:", "Use a flag instead of this:"]
)
def test_what_not_to_do_is_not_done(lead_in):
    assert reasons(f"{lead_in}\n\n" + fence("acme wipe", "sh")) == [Reason.COUNTER_EXAMPLE]


@pytest.mark.parametrize("lead_in", ["Don't use a browser, just run:", "Don't forget to run:", "Instead, run:"])
def test_what_to_do_in_its_place_is_done(lead_in):
    assert to_run(f"{lead_in}\n\n" + fence("acme tidy", "sh")) == ["acme tidy"]


@pytest.mark.parametrize(
    "sentence", ["Change the greeting, then run it again:", "Now remove the import from `greet.py`."]
)
def test_a_sentence_that_asks_for_an_edit_is_a_step_left_undone(sentence):
    edit = plan_of(f"{GREETER}{sentence}\n\n" + fence("python greet.py", "sh")).steps[2]
    assert (edit.kind, edit.text, edit.skip.reason) == ("words", sentence, Reason.IN_WORDS)


@pytest.mark.parametrize(
    "page",
    [
        "# Wheels\n\nUsers would then type `pip install zorble` to get it.\n",
        "# Wheels\n\nRun `pip install zorble`.\n",
        "# Zorble\n\nNever run `pip install zorble`.\n",
        fence("pip install your-package", "sh"),
        fence("npx some-tool", "sh"),
    ],
)
def test_a_package_that_may_be_a_strangers_is_never_fetched(page):
    assert to_run(page) == []
    assert len(reasons(page)) == 1


def test_a_block_in_a_language_that_cannot_be_run_is_listed():
    [step] = plan_of(fence("IO.puts(1)", "elixir")).steps
    assert (step.skip.outcome, step.skip.reason, step.main_path) == ("not_tested", Reason.LANGUAGE, True)


def test_the_main_path_ends_with_the_first_example_that_uses_the_product():
    page = fence("pip install acme\nacme --version", "sh") + fence("acme build", "sh") + fence("acme serve", "sh")
    assert main_path(page) == ["pip install acme", "acme --version", "acme build"]
    assert main_path(f"# A tutorial\n\n{page}")[-1] == "acme serve"


def test_json_after_any_mention_of_the_manifest_goes_into_it():
    page = "Your `package.json` will then look like this:\n\n" + fence('{"scripts": {"go": "acme"}}', "json")
    assert [step.path for step in plan_of(page + fence("npm run go", "sh")).steps if step.path] == ["package.json"]
