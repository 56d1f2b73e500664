"""Notebooks as pages: reading them, planning them and editing them, with no sandbox."""

import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from auditor.diagnosis.causes import replay_findings
from auditor.diagnosis.failure_cases import Replay
from auditor.docs.local import LocalSource
from auditor.docs.parsing import parse_page
from auditor.docs.rendering import to_markdown
from auditor.docs.sections import narrowed
from auditor.ecosystems import analyze
from auditor.errors import PageError
from auditor.page import Code
from auditor.plan import draft_plan
from auditor.reasons import Reason
from auditor.repair.edits import Addition, Draft, Edit, Row
from auditor.repair.notebook_edits import edited_file, rows_of_cells
from auditor.steps import Failure
from tests.support.fixes import failed_replay
from tests.support.journeys import numbered
from tests.support.notebooks import LAYOUTS, PICTURE, cell, notebook, printed, prose, raised, value
from tests.support.replays import line_of, plan_of

URL = "tour.ipynb"
TOUR = (
    prose("# Tour\n\nFirst:\n\n```sh\npip install acme\n```"),
    cell("import acme\n\nacme.greet('é </b> 😀')", printed("hello\n"), printed("careful\n", "stderr"), PICTURE),
    prose("## More"),
    cell("acme.count()", value("3")),
)


def steps_of(*cells, entries=(), **keys):
    return plan_of(notebook(*cells, **keys), *entries, url=URL).steps


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_line_of_code_knows_its_cell_and_its_line_in_the_file(layout):
    file = notebook(*TOUR, layout=layout)
    page = parse_page(file, URL)
    code = [block for block in page.blocks if isinstance(block, Code)]
    assert [(block.cell, block.text) for block in code] == [
        (0, "pip install acme"),
        (2, TOUR[1]["source"]),
        (4, "acme.count()"),
    ]
    assert [page.file_line(block.lines[-1]) for block in code] == [
        line_of(words, file) for words in ("pip install", "acme.greet", "acme.count")
    ]
    assert page.title == "Tour"


def test_a_model_is_shown_cells_and_their_plain_output():
    text = to_markdown(parse_page(notebook(*TOUR), URL))
    assert '```python title="cell 4"\nacme.count()\n```\n\nOutput:\n\n```\n3\n```' in text
    assert [word for word in ("hello", "careful", "AAAA", "Figure", "cell_type") if word in text] == ["hello"]


def test_large_pictures_open_and_are_not_kept(tmp_path):
    data = "A" * 4_000_000
    figure = PICTURE | {"data": {"image/png": data}}
    (tmp_path / URL).write_text(notebook(prose(f"![Map](data:image/png;base64,{data})"), cell("draw()", figure)))
    source = LocalSource(tmp_path)
    assert list(source.listing()) == [URL]
    assert len(source.load(URL).model_dump_json()) < 2000


def test_format_3_is_read():
    cells = [
        {"cell_type": "heading", "level": 1, "metadata": {}, "source": ["Old"]},
        {"cell_type": "code", "language": "python", "metadata": {}, "outputs": [], "input": ["a = 1\n", "print(a)"]},
    ]
    old = {"nbformat": 3, "nbformat_minor": 0, "metadata": {}, "worksheets": [{"cells": cells, "metadata": {}}]}
    page = parse_page(file := json.dumps(old, indent=1), URL)
    assert (page.title, page.blocks[1].lines[-1]) == ("Old", line_of("print(a)", file))


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ('{\n "cells": [\n  {"source": "a}\n', "not valid JSON.*line 3"),
        ('{\n<<<<<<< HEAD\n "cells": []', "merge conflict at line 2"),
        ("version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        ("", "not valid JSON"),
        ("[1]", "not a notebook"),
        ('{"name": "acme"}', "not a notebook"),
        ('{"nbformat": 9}', "not a notebook"),
        ('{"nbformat": 4, "metadata": {}, "cells": [{"cell_type": "code", "source": 3}]}', "not a notebook"),
        ("[" * 100_000, "not a notebook"),
    ],
    ids=range(9),
)
def test_a_broken_file_is_refused_with_the_reason(file, words):
    with pytest.raises(PageError, match=words):
        parse_page(file, URL)


def test_other_pages_do_not_import_nbformat():
    program = "import sys, auditor.audit, auditor.repair; sys.exit('nbformat' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


@pytest.mark.parametrize(
    ("source", "defined", "free"),
    [
        ("files = !ls\nfor name in files:\n    !wc {name}\n    %time size = weigh(name)", "files name size", "weigh"),
        ("%%time\ntotal = add(1)", "_ total", "add"),
        ("%%capture log\nrun()", "log", "run"),
        ("%%sql\nselect * from t", "_", ""),
        ("rest = (a\n%b\n!= c)", "rest", "a b c"),
        ("!echo one \\\n  two\ndisplay(x)\nx?", "", "x"),
    ],
)
def test_names_are_read_through_magics(source, defined, free):
    info = analyze("ipython", source)
    assert (info.is_valid, info.defined, info.free) == (True, set(defined.split()), set(free.split()))


@pytest.mark.parametrize(
    "source",
    [
        "%pip install -q acme",
        "!pip install acme",
        "pip install acme",
        "import sys\n!{sys.executable} -m pip install acme",
        "%%capture\n!pip install \\\n  acme",
        "%%bash\npip install acme",
    ],
)
def test_an_install_in_a_cell_is_the_pages_install(source):
    assert [step.packages for step in steps_of(source) if step.kind == "command"] == [("acme",)]


def test_every_cell_is_on_the_main_path_whatever_the_prose_says():
    steps = steps_of(
        "%pip install acme",
        "import acme\nacme.start()",
        prose("```python\nimport other\n```\n\n```python\nacme.hint()\n```\n\n## Benchmarks\n\nDon't do this:"),
        "# app.py\nimport time",
        "%pip install acme==1",
        "!git clone https://example.test/data",
    )
    cells, examples = ([step for step in steps if bool(step.cell) is kind] for kind in (True, False))
    assert [step.cell for step in cells] == [1, 2, 2, 4, 5, 6]
    assert {(step.main_path, step.skip, step.fresh, step.path) for step in cells} == {(True, None, False, "")}
    assert [(step.main_path, step.skip and step.skip.reason) for step in examples] == [
        (False, None),
        (False, Reason.FRAGMENT),
    ]


def test_entries_comments_and_tags_point_at_cells():
    steps = steps_of(
        "a = 1\nb = ask()",
        prose("<!-- readiness-audit: skip -->"),
        "c = 3",
        cell("d = 4", tags=["skip-execution"]),
        cell("wait()", raised("KeyboardInterrupt", "")),
        entries=[{"containing": "b = ask()", "skip": True, "only_line": True}],
        layout="one line",
    )
    assert [step.skip and step.skip.reason for step in steps] == [None, *[Reason.OWNER_SKIP] * 3, Reason.NEVER_ENDS]


def test_a_kernel_in_another_language_is_not_run():
    steps = steps_of("console.log(1)", language="javascript")
    assert [(step.skip.reason, step.main_path) for step in steps] == [(Reason.LANGUAGE, True)]


def test_a_section_takes_its_install_from_the_rest():
    page = narrowed(parse_page(notebook(*TOUR, layout="one line"), URL), "more")
    assert [step.text for step in draft_plan([page]).steps] == ["pip install acme", "acme.count()"]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_an_edit_leaves_the_rest_of_the_file_as_it_is(layout):
    page = parse_page(file := notebook(*TOUR, layout=layout), URL)
    first = page.cells[1].line
    edits = [Edit(URL, first + 2, "greet", "hail"), Addition(URL, first, '!touch "x"')]
    rows = Draft(lambda name: rows_of_cells(page), {}).with_edits(edits).rows(URL)
    changed = TOUR[1] | {"source": '!touch "x"\n' + TOUR[1]["source"].replace("greet", "hail")}
    assert edited_file(file, page, rows) == notebook(TOUR[0], changed, *TOUR[2:], layout=layout)


LINES = st.lists(st.text('ab "\\é😀</', max_size=3), min_size=1, max_size=5)


@settings(max_examples=200)
@given(
    LINES.filter(lambda lines: "a" in "".join(lines)), LINES, st.sampled_from(LAYOUTS), st.sampled_from(["\n", "\r\n"])
)
def test_any_lines_can_be_written_back(old, new, layout, ending):
    page = parse_page(file := notebook(ending.join(old), "after", layout=layout), URL)
    rows = [*(Row(0, text) for text in new), rows_of_cells(page)[-1]]
    sources = ["".join(each["source"]) for each in json.loads(edited_file(file, page, rows))["cells"]]
    assert sources == [(ending if len(old) > 1 else "\n").join(new), "after"]


@pytest.mark.parametrize(
    ("source", "error", "is_proven", "fails"),
    [
        ("import pandas", "ModuleNotFoundError: No module named 'pandas'", False, False),
        (
            "open('examples/a.csv')",
            "FileNotFoundError: [Errno 2] No such file or directory: 'examples/a.csv'",
            False,
            False,
        ),
        ("from IPython import old", "ImportError: cannot import name 'old' from 'IPython'", False, False),
        ("acme.graph().draw()", "AttributeError: 'Fallback' object has no attribute 'draw'", False, True),
        ("print(leftover)", "NameError: name 'leftover' is not defined", False, True),
        ("acme.grpah()", "AttributeError: module 'acme' has no attribute 'grpah'", True, True),
    ],
)
def test_what_a_notebooks_surroundings_may_supply_is_no_proof(source, error, is_proven, fails):
    page = parse_page(notebook("%pip install acme", "import acme", source), URL)
    steps = draft_plan([page]).steps
    line, traceback = steps[-1].line, f'Traceback (most recent call last):\n  File ".cell-2", line 1\n{error}'
    failure = Failure(page=URL, line=line, end_line=line, quote=source, error=traceback)
    [finding] = replay_findings(Replay(numbered(*failed_replay(page, steps, failure))))
    assert (finding.proven, finding.fails) == (is_proven, fails)
