"""Notebooks in a real sandbox, with IPython from the registry."""

import pytest

from tests.support.fixes import git_apply
from tests.support.notebooks import PICTURE, cell, notebook, printed, prose, raised, value

pytestmark = pytest.mark.usefixtures("bubblewrap_backend")

ONLINE = ("--sandbox", "bubblewrap", "--network", "packages")


def test_cells_run_with_the_meaning_that_ipython_gives_them(cli):
    cli.write(
        "tour.ipynb",
        notebook(
            "import asyncio, os\nname = 'shop'\n!mkdir {name}\n%cd $name\n%env UNIT=kg\n!cd /",
            "%%writefile weigh.py\nimport os\nprint(3, os.environ['UNIT'])",
            cell("!python weigh.py", printed("3 kg\n")),
            cell("files = !ls\nfiles", value("['weigh.py']")),
            cell("_[0]", value("'weigh.py'")),
            cell("task = asyncio.create_task(asyncio.sleep(0, 5))\ndisplay(await task)", value("5"), PICTURE),
            "%%time\ntotal = 1 + 1",
            "%%capture log\nprint(total)",
            cell("log.stdout", value("'2\\n'")),
            cell("%%bash\necho $UNIT", printed("kg\n")),
            cell("import json\n{}['key']\nunreached()", raised("KeyError", "'key'")),
            cell("1 / 0", tags=["raises-exception"]),
            prose("```python\nimport os\nos.environ['UNIT'] = 'lb'\n```"),
            cell("os.environ['UNIT']", value("'kg'")),
            "!python -c 'import importlib.util as u; assert not u.find_spec(\"IPython\")'",
        ),
    )
    outcome = cli("check", "tour.ipynb", *ONLINE)
    assert [step for step in outcome.card["steps"] if step["outcome"] != "passed"] == []
    assert outcome.code == 0


def test_faults_are_placed_in_their_cells_and_patched_in_a_file_of_one_line(cli):
    cells = [
        prose("# Means"),
        "import statistics",
        cell("print('error:', 2)\nint('x')", printed("error: 2\n")),
        "%%time\n\nsizes = [1, 3]\nmean = statistics.maen(sizes)",
        "print(mean)",
        cell("2 + 2", value("5")),
        "!ls nowhere | cat",
    ]
    cli.write("means.ipynb", file := notebook(*cells, layout="one line"))
    outcome = cli("check", "means.ipynb", "--fix", *ONLINE)
    failed = [step for step in outcome.card["steps"] if step["outcome"] != "passed"]
    assert [(step["cell"]["number"], step["outcome"]) for step in failed] == [
        (3, "failed"),
        (4, "failed"),
        (5, "not_tested"),
        (6, "failed"),
        (7, "not_tested"),
    ]
    assert (outcome.code, failed[2]["explanation"]) == (4, "it needs line 1 (cell 4)")
    for report in (outcome.stdout, outcome.read("report.md"), outcome.read("report.html")):
        assert "means.ipynb:1 (cell 4, line 4)" in report
        assert "mean = statistics.maen(sizes)" in report
    assert "means.ipynb:1</p>" in outcome.read("report.html")
    git_apply(outcome.read("fix.patch"), cli.folder)
    assert (cli.folder / "means.ipynb").read_text() == file.replace("maen", "mean")


def test_without_ipython_a_notebook_is_not_verified(cli):
    cli.write("tour.ipynb", notebook("print(1)"))
    outcome = cli("check", "tour.ipynb", "--sandbox", "bubblewrap", "--network", "none")
    assert (outcome.code, outcome.findings) == (3, [])
    assert "IPython could not be installed" in outcome.card["verdict_reason"]
