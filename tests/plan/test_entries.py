"""How an entry finds its block, and the entries that a plan suggests."""

import tomllib

import pytest

from auditor.config.plan_entry import PlanEntry
from auditor.config.plan_file import PlanFile
from auditor.errors import UsageError
from auditor.plan import draft_plan
from auditor.plan.entries import Pointers
from auditor.plan.plan_text import plan_text
from tests.support.replays import fence, page_of, plan_of, saved

BUILD = fence("acme build --fast now", "sh")
TWICE = f"# One\n\n{BUILD}# Two\n\n{BUILD}{BUILD}"


def skipped(plan):
    return [bool(step.skip) for step in plan.steps]


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ({}, [True, True, True]),
        ({"section": "Two"}, [False, True, True]),
        ({"occurrence": 2}, [False, True, False]),
        ({"section": "Two", "occurrence": 2}, [False, False, True]),
    ],
)
def test_section_and_occurrence_choose_among_blocks_with_the_same_words(keys, expected):
    assert skipped(plan_of(TWICE, {"containing": "acme build", "skip": True, **keys})) == expected


def test_page_chooses_among_pages():
    pages = [page_of(BUILD, url) for url in ("docs/one.md", "docs/none.md")]
    assert skipped(draft_plan(pages, [PlanEntry(containing="acme", page="one.md", skip=True)])) == [True, False]


def test_the_reason_for_a_skip_is_shown():
    [step] = plan_of(BUILD, {"containing": "acme", "skip": "it costs money"}).steps
    assert (step.skip.outcome, str(step.skip)) == ("not_applicable", "the plan (it costs money) says to skip it")


def test_an_entry_survives_moved_lines_other_spacing_and_a_renamed_heading():
    entry = {"containing": "acme build --fast", "section": "Old", "skip": True}
    plan = plan_of("# New\n\n" + fence("ls", "sh") + fence("acme   build --fast", "sh"), entry)
    assert (skipped(plan), plan.loose_entries) == ([False, True], ())


def test_an_entry_survives_a_changed_word_and_the_plan_says_so():
    plan = plan_of(fence("ls", "sh") + BUILD, {"containing": "acme build --quick now", "skip": True})
    assert (skipped(plan), plan.loose_entries) == ([False, True], ("acme build --quick now",))


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"containing": "zed serve"}, "has lost its block"),
        ({"containing": "acme build --quick now"}, "fits several blocks"),
        ({"containing": "acme build --fast now", "occurrence": 4}, "has lost its block"),
        ({"containing": "acme build", "page": "other.md"}, "has lost its block"),
    ],
)
def test_an_entry_without_one_block_is_an_error_that_names_it(keys, problem):
    with pytest.raises(UsageError, match=rf'entry 1 \(containing = "{keys["containing"]}"\) {problem}'):
        plan_of(TWICE, keys | {"skip": True})


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"skip": True, "file": "a.py"},
        {"edit": "append"},
        {"url": "https://example.test/"},
        {"skipp": True},
        {"only_line": True},
    ],
)
def test_an_entry_that_makes_no_sense_is_refused(keys):
    with pytest.raises(ValueError, match="PlanEntry"):
        PlanEntry.model_validate({"containing": "a", **keys})


def test_a_pointer_singles_out_its_own_block():
    pointers = Pointers([page_of(TWICE)])
    for at, step in enumerate(plan_of(TWICE).steps):
        entry = pointers.to(step.page, step.line) | {"skip": True}
        assert skipped(plan_of(TWICE, entry)) == [each == at for each in range(3)]


OPEN_QUESTIONS = {
    "a placeholder": fence("acme init <name>", "sh"),
    "a note": "!!! note\n\n    ```sh\n    acme check\n    ```\n",
    "another language": fence("IO.puts(1)", "elixir"),
    "a loop": fence("import time\nwhile True:\n    time.sleep(1)", "python"),
    "an edit in words": saved("a.py", "import io")
    + "Now change the import in `a.py`.\n\n"
    + fence("python a.py", "sh"),
    "a guessed file": fence("import io\nbox = io.StringIO()", "python") + fence("from store import box", "python"),
    "a guessed addition": saved("a.py", "import io") + "Add this to `a.py`:\n\n" + fence("print(io)", "python"),
    "a command in a sentence": "# A\n\n" + saved("a.py", "import io") + "Then run `python a.py`.\n",
    "an address in passing": fence("acme serve", "sh") + "It is at http://localhost:8000/a by default.\n",
    "two placeholders": fence("acme init <name>\nacme add <part>", "sh"),
    "parts left out": fence("import acme\nacme.make(...)", "python"),
    "a compiler": fence("import acme from 'acme'\nconst a = <B />", "tsx"),
}


def suggested_for(page, *entries):
    """Takes the comment marks off each entry in a drafted file."""
    text = plan_text(PlanFile(version=1, pages=("README.md",)), [(plan_of(page, *entries), [page_of(page)])])
    comments = [part.partition("# [[blocks]]\n")[2] for part in text.split("\n\n")]
    return [tomllib.loads("\n".join(line[2:] for line in each.splitlines())) for each in comments if each]


@pytest.mark.parametrize("page", OPEN_QUESTIONS.values(), ids=OPEN_QUESTIONS)
def test_each_suggested_entry_settles_the_question_that_it_is_given_for(page):
    entries = suggested_for(page)
    assert entries
    assert suggested_for(page, *entries) == []


def test_the_suggested_skip_leaves_the_rest_of_its_block_to_be_tested():
    page = fence("mkdir a\nacme login\nacme build", "sh")
    assert skipped(plan_of(page, *suggested_for(page))) == [False, True, False]


def test_a_plan_with_nothing_to_ask_holds_none_of_the_pages_code():
    text = plan_text(PlanFile(version=1, pages=("README.md",)), [(plan_of(BUILD), [page_of(BUILD)])])
    assert tomllib.loads(text) == {"version": 1, "pages": ["README.md"]}
    assert "acme" not in text
