import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.config.plan_entry import PlanEntry
from auditor.docs.parsing import parse_page
from auditor.docs.sections import narrowed
from auditor.plan import draft_plan, ecosystem_for
from tests.support.replays import fence, plan_of

PROGRAM = "import sys\nprint(sys.argv)"


def read(*parts, url="README.md", rules=()):
    return draft_plan([parse_page("".join(parts), url)], rules).steps


def to_run(*parts, **keys):
    steps = [step for step in read(*parts, **keys) if not step.skip]
    return [f"write {step.path}" if step.kind == "file" else step.text for step in steps]


@pytest.mark.parametrize("prompt", ["", "$ ", "> ", "% ", "(venv) $ ", "ana@box:~/app$ "])
def test_prompts_are_stripped(prompt):
    assert to_run(fence(f"{prompt}pip install acme", "console")) == ["pip install acme"]


def test_output_is_kept_apart_from_its_command_even_when_it_looks_like_one():
    first, second = read(fence("// Greet\n$ acme greet \\\n  --loud\n> mkdir out\n<b>done</b>\n$ ls", "text"))
    assert (first.text, first.lines) == ("acme greet \\\n  --loud", (3, 4))
    assert (first.shown.text, first.shown.line, first.shown.end_line) == ("> mkdir out\ndone", 5, 6)
    assert second.text == "ls"


def test_a_heredoc_or_a_loop_is_one_command():
    commands = ["cat > a.txt <<EOF\nit's\nEOF", "for n in 1 2; do\n  echo $n\ndone", "ls"]
    assert to_run(fence("\n".join(commands), "sh")) == commands


def test_a_wrong_label_is_overruled():
    steps = read(fence("pip install acme", "python"), fence(PROGRAM, "sh"), "It prints:\n\n", fence("all good", "bash"))
    assert [(step.kind, step.language) for step in steps] == [("command", "shell"), *[("code", "python")] * 2]
    assert steps[-1].shown.text == "all good"


def test_one_of_several_ways_to_install_is_taken():
    ways = "conda install acme\nuv add acme\npip install acme\npip install --user acme\nzap install acme"
    source = "git clone https://example.test/acme.git\ncd acme\npip install -e ."
    assert to_run(fence(ways, "sh"), fence(source, "sh")) == ["pip install acme"]


@pytest.mark.parametrize("launcher", ["", "sudo ", "sudo -H "])
def test_an_install_is_run_as_written_but_for_sudo(launcher):
    [install] = read(fence(f"{launcher}yarn add acme@2", "sh"))
    assert (install.text, install.packages, install.guess) == ("yarn add acme@2", ("acme",), None)


def test_an_install_after_the_example_comes_first():
    page = ["# Use\n\n", fence("import acme", "python"), "# Install\n\nRun `pip install acme`.\n"]
    assert to_run(*page) == ["pip install acme", "import acme"]


@pytest.mark.parametrize("sentence", ["Get it with `pip install acme`.", "Use *pip install acme*.", "pip install acme"])
def test_an_install_is_taken_from_a_sentence(sentence):
    assert to_run("# Acme\n\n", sentence, "\n\nOr let pip install it for you.") == ["pip install acme"]


def test_upgrading_the_installer_is_not_taken_for_the_install():
    page = ["# Use\n\n", fence("import acme", "py"), "# Get\n\n", fence("pip install -U pip\npip install wheel acme")]
    first = read(*page)[0]
    assert (first.text, first.packages) == ("pip install wheel acme", ("acme",))


def test_a_section_borrows_the_install_from_the_rest_of_its_page():
    page = parse_page(f"# Install\n\n{fence('pip install acme')}# Use\n\n{fence('import acme', 'py')}", "README.md")
    assert [step.text for step in draft_plan([narrowed(page, "use")]).steps] == ["pip install acme", "import acme"]


@pytest.mark.parametrize(
    "page",
    [
        ["Create a file named `greet.py`:\n\n", fence(PROGRAM, "python")],
        [fence(PROGRAM, "python"), "Save it as `greet.py`, and not as `sys.py`.\n"],
        [fence(f"# content of greet.py\n{PROGRAM}", "python")],
        [fence(PROGRAM, 'python title="greet.py"')],
        [fence(PROGRAM, "python"), fence("$ python greet.py")],
        ["<!-- readiness-audit: file greet.py -->\n", fence(PROGRAM, "python")],
    ],
)
def test_a_files_name_is_found_wherever_the_page_gives_it(page):
    assert to_run(*page) == ["write greet.py", "python greet.py"]


def test_a_file_that_is_only_mentioned_names_no_block():
    assert to_run("This checks its work against `other.py`, quickly.\n\n", fence(PROGRAM, "python")) == PROGRAM.split(
        "\n"
    )


def test_later_blocks_replace_extend_or_merge():
    steps = read(
        "Create `app.py`:\n\n" + fence(PROGRAM, "python"),
        "Add this to `app.py`:\n\n" + fence("print(sys.path)", "python"),
        "Update `app.py`:\n\n" + fence("import os", "python"),
        "Add a script to `package.json`:\n\n" + fence('{"scripts": {}}', "json"),
    )
    assert [step.edit for step in steps if step.kind == "file"] == ["replace", "update", "replace", "merge"]


def test_a_module_shown_after_its_importer_is_written_before_it():
    page = [fence("# main.py\nimport helper", "python"), fence("# helper.py\nimport os", "python")]
    assert to_run(*page) == ["write helper.py", "write main.py", "python main.py"]


@pytest.mark.parametrize("continuation", ["... ", ">>> "])
def test_a_session_is_split_into_statements_with_their_output(continuation):
    source = f"Try::\n\n    >>> for n in (1, 2):\n    {continuation}    print(n)\n    1\n    2\n    >>> n\n    2\n"
    steps = read(source, url="index.rst")
    assert [(step.line, step.text, step.shown.text) for step in steps] == [
        (3, "for n in (1, 2):\n    print(n)", "1\n2"),
        (7, "n", "2"),
    ]


def test_a_comment_is_output_only_if_it_is_a_value_or_marked_as_output():
    steps = read(fence("f()  # 3\nf()\n# {'a': 1,\n#  'b': 2}\nf()  # => ok\nf()  # the usual way", "python"))
    assert [step.shown and step.shown.text for step in steps] == ["3", "{'a': 1,\n 'b': 2}", "ok", None]


@pytest.mark.parametrize(
    ("block", "reason"),
    [
        (fence("acme init <name>", "sh"), "placeholder"),
        (fence("acme [options] FILE", "sh"), "summary of a command"),
        (fence("connect('YOUR_API_KEY')", "python"), "placeholder"),
        (fence("load('path/to/data.csv')", "python"), "placeholder"),
        (fence("APPS = [\n    ...\n    'acme',\n]"), "fragment"),
        (fence("client = Client(...)", "python"), "fragment"),
        (fence("twine upload dist/*", "sh"), "publishes"),
        (fence("env\\Scripts\\activate", "bash"), "another operating system"),
        (fence("acme start", "powershell"), "another operating system"),
        (fence("docker run acme", "sh"), "docker"),
        (fence("while True:\n    poll()", "python"), "until it is stopped"),
        (fence("import a from 'a'\ndocument.title = a", "js"), "browser"),
        ("## Contributing\n\n" + fence("tox", "sh"), "contributors"),
        ("<!-- readiness-audit: skip -->\n" + fence("ls", "sh"), "a comment in the page"),
    ],
)
def test_what_cannot_be_run_is_listed_with_its_reason(block, reason):
    assert reason in str(read("# Acme\n\n", fence("pwd", "sh"), block)[-1].skip)


def test_an_ellipsis_that_is_real_code_is_run():
    source = "def f(): ...\nx = grid[..., 0]\ny = Field(..., gt=0)"
    assert to_run(fence(source, "python")) == source.split("\n")


def test_config_skips_a_block_or_names_its_file():
    rules = [PlanEntry(containing="rm -r", skip=True), PlanEntry(containing="level:", file="acme.yml")]
    assert to_run(fence("rm -r out", "sh"), fence("level: 1", "yaml"), rules=rules) == ["write acme.yml"]


def test_only_the_tab_for_this_sandbox_is_followed():
    tabs = '=== "Windows"\n\n    ```sh\n    dir\n    ```\n\n=== "Linux"\n\n    ```sh\n    ls\n    ```\n'
    assert to_run(tabs) == ["ls"]


def test_a_tab_inside_another_systems_tab_is_passed_over():
    def system(name, command):
        return f'=== "{name}"\n\n    === "pip"\n\n        ```sh\n        {command}\n        ```\n\n'

    assert to_run(system("Windows", "pip install acme-win"), system("Linux", "pip install acme")) == [
        "pip install acme"
    ]


def test_an_installs_optional_flag_is_left_out():
    assert to_run(fence("$ npm install acme [--save[-dev]]")) == ["npm install acme"]


def test_a_short_prompt_under_a_statement_points_at_its_result():
    *_, call = read(fence("import math\nmath.gcd(4, 6)\n>> 2", "python"))
    assert (call.text, call.shown.text) == ("math.gcd(4, 6)", "2")


def test_definitions_that_a_command_tries_are_added_to_the_last_program():
    program = fence("from acme import job", 'python title="jobs.py"')
    steps = read(program, fence("@job\ndef tidy(): pass", "python"), fence("$ acme tidy"))
    assert [(step.path, step.edit) for step in steps if step.kind == "file"] == [
        ("jobs.py", "replace"),
        ("jobs.py", "update"),
    ]


def test_a_file_goes_where_the_pages_drawing_has_it():
    drawing = fence("site/\n├── views/\n│   └── home.html\n└── site.yml")
    files = [fence("<p>", 'html title="home.html"'), fence("a: 1", 'yaml title="site.yml"')]
    assert to_run(drawing, *files) == ["write views/home.html", "write site.yml"]


def test_a_file_goes_where_a_command_made_it():
    page = [fence("$ mkdir site && touch site/look.css"), "Open `look.css`:\n", fence("p {}", "css")]
    assert to_run(*page)[-1] == "write site/look.css"


def test_a_comment_names_a_file_through_its_decoration():
    assert to_run(fence("# -- FILE: specs/a.feature\nFeature: A", "gherkin")) == ["write specs/a.feature"]


def test_a_command_that_its_lead_in_gives_to_windows_is_passed_over():
    assert to_run(fence("$ acme up"), "If you use Windows, run:\n", fence("$ acme up --poll")) == ["acme up"]


def test_of_two_imports_of_one_name_the_first_is_kept():
    [program] = read(fence("import acme from 'acme'\nimport acme from './dist/acme.mjs'", "js"))
    assert program.text == "import acme from 'acme'"


def test_other_runtimes_and_watchers_are_passed_over():
    deno = fence("import acme from 'npm:acme'", "js")
    assert to_run("# Use\n", fence("npx acme\nnpx acme --watch", "sh"), "## Deno\n", deno) == ["npx acme"]


def test_markup_in_a_comment_is_not_taken_for_jsx():
    assert to_run(fence("require('acme').bold('a')\n// => <b>a</b>", "js")) == ["require('acme').bold('a')"]


def test_of_both_module_systems_in_one_block_one_is_kept():
    steps = read(fence("// ESM\nimport a from 'a'\n// CommonJS\nconst a = require('a')\n\na()", "js"))
    assert [(step.line, step.text) for step in steps] == [(5, "const a = require('a')"), (7, "a()")]


def test_a_later_javascript_example_goes_on_in_the_interpreter_of_the_first():
    _, later = read(fence("import a from 'a'", "js"), fence("a.go()", "js"))
    assert (later.kind, later.text, later.line, later.fresh, later.skip) == ("code", "a.go()", 6, False, None)


def test_the_language_follows_the_install():
    assert ecosystem_for(plan_of(fence("npm i acme", "sh") + fence(PROGRAM, "python"))).runtime == "node"
    assert ecosystem_for(plan_of("Nothing here.")).runtime == "python"


PIECES = [
    *["```", "```python", "```sh", "```js", "```json", "", "", "# Install", "Save it as `a.py`:", "Output:", "Try::"],
    *["$ ", ">>> ", "... ", "> ", "    ", "\t", "pip install a", "npm i @a/b", "python a.py", "`pip install a`", "\\"],
    *["import a", "f(1)  # 2", "def f():", "x = (", "'", '"""', "<<EOF", "// ESM", "// CommonJS", "é\f", "\0", ";"],
    *["const a = require('a')", "import a from 'a'", "a.b()", "# a.py", "<name>", "..."],
]
LINES = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=3).map("".join)


@settings(max_examples=400, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(PIECES[:11]), st.lists(LINES, max_size=6)), max_size=5))
def test_any_page_is_read_and_every_line_points_at_its_text(blocks):
    page = parse_page("".join("\n".join([opening, *lines, "```\n"]) for opening, lines in blocks), "README.md")
    source = page.source.replace("\r\n", "\n").replace("\r", "\n").replace("\0", "\ufffd").split("\n")
    for step in draft_plan([page]).steps:
        assert 1 <= step.line <= step.end_line <= len(source)
        if not step.implied and not (step.packages and step.guess):
            for number, text in zip(step.lines, step.text.split("\n"), strict=True):
                assert text.strip() in source[number - 1]


def test_a_shell_command_behind_a_languages_prompt_is_a_command():
    [step] = read(fence(">>> python main.py add 1 1\n2", "bash"))
    assert (step.kind, step.text, step.shown.text) == ("command", "python main.py add 1 1", "2")


def test_a_tools_dotfile_is_saved():
    assert to_run("Create a file named `.acmelint`:\n\n", fence("[acme]\nsize = 1", "cfg")) == ["write .acmelint"]


def test_each_section_runs_its_program_with_its_own_version_of_a_module():
    files = [fence("# main.py\nimport job\njob.go()", "python"), fence("# job.py\nimport os", "python")]
    each = ["write job.py", "write main.py", "python main.py"]
    assert to_run("# Use\n\n", *files, "# More\n\n", *files, "# Use\n\n", *files) == each * 3


def test_a_global_install_is_no_alternative_where_the_page_runs_a_program_under_another_name():
    lines = ["npm install acme", "npm install -g acme", "acmec build"]
    assert to_run(fence("\n".join(lines), "sh")) == lines


def main_path(*parts):
    return [step.text for step in read(*parts) if step.main_path]


@pytest.mark.parametrize("helper", ["npm init acme", "npx mkdirp site"])
def test_a_command_that_only_sets_up_is_not_the_first_example(helper):
    assert main_path(fence(f"{helper}\nnpm install acme\nnpx acme build\nnpx acme serve", "sh"))[-1] == "npx acme build"


def test_code_that_does_without_the_product_is_not_the_first_example():
    page = [fence("pip install acme", "sh"), fence("sizes = [1]", "python"), fence("acme(sizes)", "python")]
    assert main_path(*page)[-1] == "acme(sizes)"


def test_a_module_with_no_imports_gets_the_name_that_its_lead_in_and_its_server_agree_on():
    page = ["An app (file `hello.py`) is\n\n", fence("def app(): pass", "python"), fence("uvicorn hello:app", "sh")]
    assert to_run(*page) == ["write hello.py", "uvicorn hello:app"]


def test_a_code_group_with_two_colons_holds_alternatives():
    runs = [fence("node app.mjs", "sh [node]"), fence("bun app.mjs", "sh [bun]")]
    page = [fence("import 'acme'", "ts [app.mjs]"), "::code-group\n\n", *runs, "::\n"]
    assert to_run(*page)[0::2] == ["write app.mjs", "node app.mjs"]
    assert "bun app.mjs" not in to_run(*page)


def test_a_line_of_requirements_is_no_command():
    assert to_run(fence('acme >= 1.1.0 ; python_version < "3.11"', "sh")) == []


def test_unpacking_an_archive_to_build_it_is_another_way_to_install():
    source = "tar -xf acme-1.2.tar.gz\ncd acme-1.2\npython setup.py install"
    assert to_run(fence("pip install acme", "sh"), fence(source, "sh")) == ["pip install acme"]
