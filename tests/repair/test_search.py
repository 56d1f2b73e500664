"""Whole audits with `--fix`. Sandboxes are slow to open, so a page carries several faults where it can."""

import pytest

from auditor.reports.terminal_report import console, show_scorecard
from auditor.verdict import judge
from tests.support.audits import run, write
from tests.support.fixes import wheel
from tests.support.replays import block, saved

TYPO = "```python\nimport textwrap\nprint(textwrap.de_dent(' a'))\n```\n"


def test_faults_that_hide_one_another_are_all_mended(mend):
    mended = mend("""
        Save this as `app.py`:

        ```python
        import textwrap
        print(textwrap.fill("a b", width=math.floor(9.5)))
        print(textwrap.shorten("a b c", widht=20))
        ```

        ```console
        $ python app.py
        ```
    """)
    assert mended.changes == [
        "+import math",
        '-print(textwrap.shorten("a b c", widht=20))',
        '+print(textwrap.shorten("a b c", width=20))',
    ]
    [finding] = mended.card.findings
    assert finding.fix_verified
    assert finding.suggestion.split("\n")[1] == "+ import math"
    assert "still fails" not in finding.basis
    assert mended.sandboxes in (["reader"], ["reader", "confirm"])
    assert judge(mended.events) == mended.card
    assert "width=20" in mended.applied()


def test_a_page_that_is_still_red_further_down_says_so(mend):
    mended = mend("""
        ```pycon
        >>> from statistics import meen
        >>> meen([1, 3]).no_such_thing
        2
        ```
    """)
    finding, hidden = mended.card.findings
    assert finding.fix_verified
    assert "still fails at line 3" in finding.basis
    assert (hidden.line, hidden.proven, hidden.fix_verified) == (3, True, False)
    assert hidden.basis.startswith("It is reached only once an earlier fault is fixed.")
    assert "from statistics import mean\n>>> mean([1, 3])" in mended.applied()


def test_a_change_that_does_not_pass_is_only_a_suggestion_and_the_output_is_not_bent_to_it(mend, capsys):
    mended = mend("```pycon\n>>> import math\n>>> math.sqr(3)\n9\n```\n")
    [finding] = mended.card.findings
    assert (mended.patch, finding.fix_verified) == ("", False)
    assert "No fix was verified: we tried" in finding.basis
    show_scorecard(console(), mended.card, mended.results)
    assert "--fix" not in capsys.readouterr().out


def test_a_step_that_exits_with_0_but_could_not_work_is_not_verified(mend):
    mended = mend(TYPO.replace("' a'", "'Error: No module named app'"))
    assert not mended.patch
    assert "With it, the step printed: Error: No module named app" in mended.card.findings[0].basis


def test_without_the_option_the_fix_is_verified_and_no_patch_is_written(cli, bubblewrap_backend):
    cli.write("README.md", TYPO)
    outcome = cli("check", "README.md", "--sandbox", "bubblewrap", "--network", "none")
    assert outcome.stdout.count("`--fix`") == 1
    assert outcome.card["findings"][0]["fix_verified"]
    assert not (outcome.folder / "fix.patch").exists()


def test_an_option_comes_from_the_programs_help_and_wrong_output_is_corrected(mend):
    mended = mend("""
        ```console
        $ echo '{"a": 1}' > a.json
        $ python -m json.tool a.json --compcat
        ```

        ## Sums

        ```python
        import math
        math.factorial(4)  # => 42
        ```
    """)
    assert mended.changes[1::2] == ["+$ python -m json.tool a.json --compact", "+math.factorial(4)  # => 24"]
    assert [finding.fix_verified for finding in mended.card.findings] == [True, True]


def test_an_es_import_gets_its_extension_and_its_real_name(mend):
    mended = mend(
        """
        Save this as `greet.mjs`:

        ```js
        export const greet = () => "hi";
        ```

        Save this as `app.mjs`:

        ```js
        import { greeet } from "./greet";
        console.log(greeet());
        ```

        Then run `node app.mjs`.
    """.replace("Then run `node app.mjs`.", "```sh\n        node app.mjs\n        ```")
    )
    assert 'import { greet } from "./greet.mjs";\nconsole.log(greet());' in mended.applied()


def test_a_pin_and_an_extra_come_from_the_index_and_the_metadata(mend):
    extras = ["Provides-Extra: paint", 'Requires-Dist: tint; extra == "paint"']
    offers = [wheel("acme", {"acme.py": "import tint"}, *extras), wheel("tint", {"tint.py": ""})]
    mended = mend("```sh\npip install acme==1.3\n```\n\n```python\nimport acme\n```\n", setup_commands=offers)
    assert mended.changes == ["-pip install acme==1.3", '+pip install "acme[paint]==1.2"']
    assert [(finding.line, finding.fix_verified) for finding in mended.card.findings] == [(2, True), (6, True)]


def test_the_name_of_an_import_is_never_taken_for_a_package(mend):
    offers = [wheel("acme", {"acme.py": "import tint"}), wheel("tint", {"tint.py": ""})]
    mended = mend("```sh\npip install acme\n```\n\n```python\nimport acme\n```\n", setup_commands=offers)
    assert (mended.patch, mended.trials) == ("", [])
    assert "No fix was tried: nothing in the error" in mended.card.findings[0].basis


def test_html_gets_a_diff_of_its_code_that_says_what_it_is(mend):
    code = "<b>import</b> textwrap\nprint(textwrap.<b>de_dent</b>(&quot; a&quot;))"
    mended = mend(f'<h1>Wrap</h1><p>Try it.</p><pre><code class="language-python">{code}</code></pre>', "index.html")
    assert mended.patch.startswith("index.html is HTML.")
    assert mended.changes == ['-print(textwrap.de_dent(" a"))', '+print(textwrap.dedent(" a"))']


def test_a_web_page_gets_a_patch_against_the_text_that_was_served(mend, serve_http):
    port = serve_http(lambda _: (200, {"Content-Type": "text/markdown"}, f"# Other\n\n# Wrap\n\n{TYPO}".encode()))
    mended = mend("", target={"docs_url": f"http://127.0.0.1:{port}/guide/start.md#wrap"})
    assert mended.patch.startswith("Made against the text served at")
    assert "--- a/guide/start.md\n" in mended.patch
    assert mended.card.findings[0].fix_verified


def test_with_secrets_the_report_says_why_nothing_was_tried(mend, monkeypatch):
    monkeypatch.setenv("ACME_KEY", "open-sesame")
    mended = mend(f"```sh\necho one\necho two\n```\n\n{TYPO}", secrets=["ACME_KEY"])
    assert "No fix was tried: the audit has secrets" in mended.card.findings[0].basis
    assert mended.sandboxes == ["reader"]


def test_the_example_is_mended_and_not_its_output_if_the_agent_got_that_output(mend_by_agent):
    program = "import math\nprint(math.floor(14.5))"
    page = saved("app.py", program) + block("console", "$ python app.py\n15")
    mended = mend_by_agent(page, write("app.py", program.replace("floor", "ceil")), run("python app.py"))
    assert mended.changes == ["-print(math.floor(14.5))", "+print(math.ceil(14.5))"]


def test_the_agents_missing_step_is_added_to_the_page(mend_by_agent):
    program = "import os\nprint(os.listdir('data'))"
    calls = [write("app.py", program), run("python app.py"), run("mkdir data"), run("python app.py")]
    mended = mend_by_agent(saved("app.py", program) + block("console", "$ python app.py"), *calls)
    assert (mended.changes, mended.entries) == (["+$ mkdir data"], [])


@pytest.mark.parametrize(
    ("label", "code", "changes"),
    [
        ("js", "const os = require('os')\nif (os.EOL) {\n  os.type()\n}\n})", ["-})"]),
        (
            "python",
            "import math\nradius = 2\nprint(math.pi * radios)",
            ["-print(math.pi * radios)", "+print(math.pi * radius)"],
        ),
    ],
    ids=["a line that closes nothing", "a name that is defined and never used"],
)
def test_a_block_with_one_typo_is_mended(mend, label, code, changes):
    mended = mend(block(label, code))
    assert (len(mended.proven), mended.changes) == (1, changes)


def test_a_program_of_a_local_install_is_run_through_npx(mend):
    mended = mend(block("sh", "npm install semver@7.6.3") + block("sh", "semver 1.2.3"), network="packages")
    assert mended.changes == ["-semver 1.2.3", "+npx semver 1.2.3"]


def test_a_name_that_a_fragment_has_under_a_like_one_is_proven(mend):
    page = block("python", "import json") + block("python", "users_dict = {}\njson.dumps(user_data_dict)")
    assert mend(page).changes == ["-json.dumps(user_data_dict)", "+json.dumps(users_dict)"]


def test_a_function_that_a_package_keeps_under_default_is_called_there(mend):
    package = "mkdir -p node_modules/acme && echo 'exports.default = () => 1' > node_modules/acme/index.js"
    mended = mend(block("js", "const acme = require('acme')\nacme()"), setup_commands=[package])
    assert mended.changes == ["-acme()", "+acme.default()"]


def test_output_over_several_lines_is_corrected_over_several(mend):
    page = block(
        "js", "const path = require('path')\nconsole.log({ ext: path.extname('a.md') })\n/*\n{\n  end: '.md'\n}\n*/"
    )
    assert mend(page).changes == ["-  end: '.md'", '+  "ext": ".md"']


def test_the_framework_that_a_tab_is_named_after_is_the_readers_to_have(mend):
    page = '```sh\npip install acme\n```\n\n=== "Tint"\n\n    ```python\n    import tint\n    ```\n'
    card = mend(page, setup_commands=[wheel("acme", {"acme.py": ""})]).card
    assert (card.verdict, card.proven_defects) == ("not_verified", [])


def test_a_comma_that_is_missing_between_two_imported_names_is_put_in(mend):
    assert mend(block("python", "from json import dumps loads")).changes[1] == "+from json import dumps, loads"
