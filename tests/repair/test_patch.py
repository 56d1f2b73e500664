"""Candidates edit real files of every shape, and real Git applies the patch."""

import subprocess

import pytest

from auditor.config import Audit, Target
from auditor.docs import open_docs
from auditor.plan import draft_plan
from auditor.redaction import Redactor
from auditor.repair.candidates import with_imports
from auditor.repair.documents import Documents
from auditor.repair.faults import swapped
from auditor.repair.output_fixes import corrected_output
from auditor.repair.patch import as_patch
from auditor.steps import Failure
from tests.support.fixes import fault_of, git_apply

KEY = "sk-" + "a1B2" * 8
AUDIT = Audit(target=Target(name="Test", docs_url="README.md"))


def add_an_import(fault):
    return list(with_imports(fault, ["import math"]))


def rename(fault):
    return swapped(fault.statement, "sqroot", "sqrt")


def add_a_step(fault):
    return list(fault.step_before("mkdir data"))


def patch_for(location, change, **failure):
    """Changes the step that says `sqroot`, and returns the patch and the steps read from the result."""
    audit = Audit(target=Target(name="Test", docs_url=str(location)))
    [page] = open_docs(audit, location).in_order(())
    documents = Documents(audit, location, [draft_plan([page])], [page], [])
    steps = documents.steps(documents.untouched)
    step = next(step for step in steps if "sqroot" in step.text)
    line, quote = next(pair for pair in zip(step.lines, step.text.split("\n"), strict=True) if "sqroot" in pair[1])
    details = {"line": line, "end_line": line, "quote": quote, "error": ""} | failure
    fault = fault_of(page, steps[: steps.index(step) + 1], Failure(page=step.page, **details))
    draft = documents.untouched.with_edits(change(fault))
    patch = as_patch(draft, documents, Redactor().scrub)
    assert Redactor().scrub(patch) == patch
    return patch, documents.steps(draft)


def save(folder, name, text):
    (folder / name).parent.mkdir(parents=True, exist_ok=True)
    (folder / name).write_bytes(text.encode())
    return folder / name


@pytest.fixture
def repository(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    return tmp_path


# What is between « and » is what the patch must add.
SHAPES = {
    "markdown": ("a.md", "# T\n\n```python\n«import math\n»math.sqroot(4)\n```\n"),
    "mdx": (
        "a.mdx",
        "<Tabs>\n  <Tab title='x'>\n    ```python\n«    import math\n»    math.sqroot(4)\n    ```\n  </Tab>\n</Tabs>\n",
    ),
    "rest": ("a.rst", "T\n=\n\n.. code-block:: python\n\n«   import math\n»   math.sqroot(4)\n\nEnd.\n"),
    "tabs": ("a.rst", "T\n=\n\n.. code-block:: python\n\n«\timport math\n»\tmath.sqroot(4)\n"),
    "list": ("a.md", "1. Try:\n\n   ```python\n«   import math\n»   math.sqroot(4)\n   ```\n"),
    "quote": ("a.md", "Try:\n\n> ```pycon\n«> >>> import math\n»> >>> math.sqroot(4)\n> 2.0\n> ```\n"),
    "indented session": ("a.md", "Try:\n\n«    >>> import math\n»    >>> math.sqroot(4)\n    2.0\n"),
    "crlf": ("a.md", "# T\r\n\r\n```python\r\n«import math\r\n»math.sqroot(4)\r\n```\r\n"),
    "bom": ("a.md", "\ufeff```python\n«import math\n»math.sqroot(4)\n```\n"),
    "bom on the changed line": ("a.rst", "\ufeff«>>> import math\n»>>> math.sqroot(4)\n2.0\n"),
    "no final newline": ("a.rst", "Try:\r\n\r\n«>>> import math\r\n»>>> math.sqroot(4)"),
    "form feed": ("a.md", "T\x0c\u2028x\n\n```python\n«import math\n»math.sqroot(4)\n```\n"),
    "odd path": ('mes docs/Début "ici".md', "```python\n«import math\n»math.sqroot(4)\n```\n"),
    "hash": ("C#.md", "```python\n«import math\n»math.sqroot(4)\n```\n"),
    "spaces": ("mes docs/Début ici.md", "```python\n«import math\n»math.sqroot(4)\n```\n"),
    "key nearby": ("a.md", f"Use {KEY}.\n```python\n«import math\n»math.sqroot(4)\nx = 1\nk = '{KEY}'\n```\n"),
}


def before_and_after(marked):
    head, _, rest = marked.partition("«")
    added, _, tail = rest.partition("»")
    return head + tail, head + added + tail


@pytest.mark.parametrize("change", [add_an_import, rename])
@pytest.mark.parametrize(("name", "marked"), SHAPES.values(), ids=SHAPES)
def test_git_applies_the_patch_from_the_top_of_the_repository(repository, name, marked, change):
    before, after = before_and_after(marked)
    page = save(repository, name, before)
    patch, _ = patch_for(page, change)
    git_apply(patch, repository)
    assert page.read_bytes().decode() == (after if change is add_an_import else before.replace("sqroot", "sqrt"))
    assert KEY not in patch


def test_a_key_that_is_only_nearby_leaves_the_patch_as_text(repository):
    patch, _ = patch_for(save(repository, "a.md", before_and_after(SHAPES["key nearby"][1])[0]), rename)
    assert patch.endswith("@@ -2,3 +2,3 @@\n ```python\n-math.sqroot(4)\n+math.sqrt(4)\n x = 1\n")


@pytest.mark.parametrize("code", [f"math.sqroot('{KEY}')", f"math.sqroot(4)\nk = '{KEY}'"], ids=["on it", "under it"])
def test_a_change_that_git_cannot_place_without_the_key_is_told_for_a_manual_edit(repository, code):
    patch, _ = patch_for(save(repository, "a.md", f"# T\n\n```python\n{code}\n```\n"), rename)
    assert "by hand, at line 4:\n#  - math.sqroot(" in patch
    assert "\n#  + math.sqrt(" in patch
    assert KEY not in patch


def test_a_section_is_still_all_that_is_replayed(repository):
    page = save(repository, "a.md", "# One\n\n```sh\nls\n```\n\n# Two\n\n```python\nmath.sqroot(4)\n```\n")
    _, steps = patch_for(page.with_name("a.md#two"), rename)
    assert [step.text for step in steps] == ["math.sqrt(4)"]


def test_outside_a_repository_the_patch_applies_in_the_docs_folder(tmp_path):
    page = save(tmp_path, "docs/index.md", "```console\n$ calc sqroot 4\n2\n```\n")
    patch, _ = patch_for(page.parent, rename)
    git_apply(patch, page.parent)
    assert page.read_text() == "```console\n$ calc sqrt 4\n2\n```\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [("a.md", '```python\n--8<-- "src/app.py"\n```\n'), ("a.rst", ".. literalinclude:: ../src/app.py\n")],
)
def test_included_code_is_mended_in_its_own_file(repository, name, text):
    program = save(repository, "src/app.py", "\ufeffmath.sqroot(4)\r\n")
    patch, steps = patch_for(save(repository, f"docs/{name}", text), add_an_import)
    git_apply(patch, repository)
    assert program.read_bytes().decode() == "\ufeffimport math\r\nmath.sqroot(4)\r\n"
    assert [(step.text, step.lines) for step in steps] == [("import math", (1,)), ("math.sqroot(4)", (1,))]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.md", "```console\n(env) $ calc sqroot 4\n2\n```\n"),
        ("a.md", "# T\n\nSave this as `app.py`:\n\n```python\nimport math\nmath.sqroot(4)\n```\n"),
        ("a.rst", "T\n=\n\nTry this::\n\n    >>> sqroot(4)\n"),
    ],
)
def test_an_added_step_is_read_as_the_first_and_the_rest_are_read_as_before(repository, name, text):
    page = save(repository, name, text)
    _, (added, *rest) = patch_for(page, add_a_step)
    _, untouched = patch_for(page, lambda _: [])
    assert (added.kind, added.text, added.skip) == ("command", "mkdir data", None)
    assert [(step.text, step.path, step.lines) for step in rest] == [(s.text, s.path, s.lines) for s in untouched]


@pytest.mark.parametrize(
    ("text", "line", "shown", "real", "right"),
    [
        ("```python\nsqroot(4)  # 4\n```\n", 2, "4", "2", "```python\nsqroot(4)  # 2\n```\n"),
        (
            "> >>> sqroot(4)\n> 4\n\n```\n$ sqroot\n4\n```\n",
            6,
            "4",
            "1\n2",
            "> >>> sqroot(4)\n> 4\n\n```\n$ sqroot\n1\n2\n```\n",
        ),
        ("    $ sqroot\n    3\n    4\n", 2, "3\n4", "2", "    $ sqroot\n    2\n"),
    ],
)
def test_shown_output_is_replaced_in_place(repository, text, line, shown, real, right):
    page = save(repository, "a.md", text)
    wrong = {"symptom": "wrong_output", "line": line, "quote": shown, "error": real}
    patch, _ = patch_for(page, lambda fault: next(corrected_output(fault, AUDIT.target)).edits, **wrong)
    git_apply(patch, repository)
    assert page.read_text() == right
