"""Where an agent's copy of a block differs from the page, in any language."""

import pytest

from auditor.actions import lines_of
from auditor.plan.alignment import align, replaced_parts
from auditor.steps import Line

BLOCK = "import acme\n\nshop = acme.Shop('north')  # by name\nfor item in shop.itmes():\n    shop.sell(item)"
MENDED = BLOCK.replace("itmes", "items")
CORRECTION = ([13], ["for item in shop.items():"], None)


def aligned(copy, block=BLOCK, elsewhere=""):
    lines = [Line(*each) for each in enumerate(block.split("\n"), 10)]
    return align(lines, copy, set(lines_of(f"{block}\n{elsewhere}")))


def plainly(hunks):
    return [([line.number for line in old], new, above and above.number) for old, new, above in hunks]


def in_a_function(code):
    return "".join(f"    {line}\n" for line in code.split("\n"))


@pytest.mark.parametrize(
    "copy",
    [
        BLOCK,
        BLOCK.replace("'", '"').replace(" = ", "=").replace("\n\n", "\n"),
        f"# Mine.\n{BLOCK.replace('by name', 'the northern one')}",
        BLOCK.replace("shop.sell(item)", "print('Sold:', repr(shop.sell(item)))"),
        f"print('starting')\n{BLOCK}\nprint('done')",
    ],
    ids=["as it is", "quotes and spaces", "comments", "a printed value", "prints of its own"],
)
def test_a_matter_of_style_is_no_change(copy):
    alignment = aligned(copy)
    assert (alignment.share, alignment.hunks, alignment.indented_otherwise) == (1, [], [])


@pytest.mark.parametrize("copy", [MENDED, in_a_function(MENDED), f"acme.log_in()\n{MENDED}\nshop.close()"])
def test_a_changed_line_is_found_with_the_pages_number_and_indent(copy):
    assert plainly(aligned(copy, elsewhere="acme.log_in()\nshop.close()").hunks) == [CORRECTION]


def test_each_added_statement_is_a_change_of_its_own_above_the_line_that_follows():
    copy = BLOCK.replace("for item", "shop.open()\nshop.stock(\n    'tea',\n)\nfor item") + "\nshop.close()"
    assert plainly(aligned(copy).hunks) == [
        ([], ["shop.open()"], 13),
        ([], ["shop.stock(", "    'tea',", ")"], 13),
        ([], ["shop.close()"], None),
    ]


def test_an_import_is_a_change_even_if_another_block_has_it():
    assert plainly(aligned(f"import os\n{BLOCK}", elsewhere="import os").hunks) == [([], ["import os"], 10)]


def test_a_line_that_is_left_out_is_a_change_with_nothing_new():
    assert plainly(aligned(BLOCK.removeprefix("import acme")).hunks) == [([10], [], None)]


@pytest.mark.parametrize(
    ("line", "own"),
    [
        ("print(shop.total)", "print(sum(each.price for each in shop.ledger()))"),
        ("log_in('YOUR_ID')", "log_in('3f2b8c1e-77aa-4d0e-9c55-0123456789ab')"),
    ],
    ids=["a print", "a placeholder"],
)
def test_a_line_that_became_quite_another_is_still_its_change(line, own):
    assert plainly(aligned(f"{BLOCK}\n{own}", f"{BLOCK}\n{line}").hunks)[0] == ([15], [own], None)


def test_another_indent_is_kept_apart_from_other_changes():
    alignment = aligned(BLOCK, BLOCK.replace("    shop.sell", "shop.sell"))
    assert (alignment.hunks, plainly(alignment.indented_otherwise)) == ([], [([14], ["    shop.sell(item)"], None)])


def test_a_language_that_no_rule_knows_is_aligned_as_well():
    block = 'fn main() {\n    let total = sum(&[1, 2]); // adds\n    printn!("{total}");\n}'
    assert plainly(aligned(block.replace("printn", "println"), block).hunks) == [
        ([12], ['    println!("{total}");'], None)
    ]


@pytest.mark.parametrize("copy", ["", "import acme", "print('north')", "import json\njson.dumps([1])"])
def test_another_program_is_no_copy(copy):
    assert not aligned(copy).is_copy


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("load('your file.csv', 2)", "load('sales.csv', 2)", {"'your file.csv'": "'sales.csv'"}),
        ("acme new <project name>", "acme new demo", {"<project name>": "demo"}),
        ("load('a')", 'load("a")', {}),
        ("load(a)", "load(a, b)", {}),
        ("load(abc)", "load(xbc)", {"abc": "xbc"}),
        ("seek(1)", "seek(2)", {"1": "2"}),
    ],
)
def test_replaced_parts_are_whole_words_and_quoted_texts(old, new, parts):
    assert replaced_parts(old, new) == parts
