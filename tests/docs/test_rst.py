import docutils.core
import docutils.nodes
import pytest

from auditor.docs import page_limits
from auditor.docs.parsing import parse_page


def blocks(source, kind):
    return [block for block in parse_page(source, "docs/page.rst").blocks if block.type == kind]


@pytest.mark.parametrize(
    ("source", "text", "lines", "language"),
    [
        ("Run::\n\n  a\n\n    b\n\nDone.\n", "a\n\n  b", (3, 4, 5), ""),
        ("Run::\n\n\tall:\n\t\tcc a.c\n", "all:\n\tcc a.c", (3, 4), ""),
        ("Run::\n\n$ a\n", "$ a", (3,), ""),
        (".. highlight:: Console\n\n::\n\n  a\n", "a", (5,), "console"),
        ("Try:\n\n>>> 1\n1\n", ">>> 1\n1", (3, 4), "pycon"),
        ("Try:\n\n    >>> 1\n    1\n", ">>> 1\n1", (3, 4), "pycon"),
        ("#. Run:\n\n   .. sourcecode:: sh\n      :linenos:\n\n      a\n", "a", (6,), "sh"),
        (".. doctest:: group\n\n   >>> 1\n", ">>> 1", (3,), "pycon"),
        (".. testcode::\n\n   a\n", "a", (3,), "python"),
        (".. prompt:: bash $\n\n   a\n", "a", (3,), "bash"),
        (".. unheard-of:: x\n\n   Run::\n\n      a\n", "a", (5,), ""),
        ("\ufeffé\fb\u2028c::\r\n\r\n  é\r\n", "é", (3,), ""),
    ],
)
def test_code_keeps_its_text_and_an_editors_line_numbers(source, text, lines, language):
    [code] = blocks(source, "code")
    assert (code.text, code.lines, code.language) == (text, lines, language)


def test_code_and_headings_are_those_that_docutils_finds():
    source = (
        "=====\nTitle\n=====\n\n:Author: Someone\n\n   Not code.\n\nPart\n----\n\n* Item::\n\n    a\n\n  More.\n\n"
        "term\n  Meaning::\n\n    b\n\n.. note:: Mind\n   this::\n\n     c\n\n.. A comment::\n\n   no\n\n----\n\n"
        "Other\n-----\n\n1. Step\n\n   .. code::\n\n      d\n\n   >>> e\n"
    )
    tree = docutils.core.publish_doctree(source, settings_overrides={"doctitle_xform": False})
    theirs = tree.findall(lambda node: isinstance(node, docutils.nodes.literal_block | docutils.nodes.doctest_block))
    assert [code.text for code in blocks(source, "code")] == [node.astext() for node in theirs] != []
    assert [each.text for each in blocks(source, "heading")] == [n.astext() for n in tree.findall(docutils.nodes.title)]
    assert [each.level for each in blocks(source, "heading")] == [1, 2, 2]


@pytest.mark.parametrize(
    "source",
    [
        ".. tabs::\n\n   .. group-tab:: pip\n\n      ::\n\n         a\n\n   .. code-tab:: sh uv\n\n      b\n",
        ".. tab-set::\n\n  .. tab-item:: pip\n    :sync: x\n\n    >>> a\n\n  .. tab-item:: uv\n\n    >>> b\n",
        ".. tab:: pip\n\n   >>> a\n\n.. tab:: uv\n\n   >>> b\n",
    ],
)
def test_tabs_side_by_side_are_one_group(source):
    a, b = (code.tab for code in blocks(source, "code"))
    assert (a.label, b.label, a.group) == ("pip", "uv", b.group)


def test_a_caption_is_the_title_and_a_warning_is_an_aside():
    [code] = blocks(".. warning::\n\n   .. code-block:: python\n      :caption: ``app.py``\n\n      a\n", "code")
    assert (code.title, code.aside) == ("app.py", True)


def test_roles_and_references_become_markdown():
    source = (
        "Save :file:`a.py`, call :py:func:`~x.go` or ``b``;\nsee :doc:`More <../more>`, `pip`_ and :odd:`c`.\n\n"
        ".. _pip: https://pip.test/\n"
    )
    [prose] = blocks(source, "prose")
    assert prose.text == "Save `a.py`, call `go` or `b`;\nsee [More](more), [pip](https://pip.test/) and `c`."


def test_what_readers_never_see_is_a_comment():
    source = ".. skip this\n\n.. testsetup::\n\n   a\n\n.. raw:: html\n   :file: /etc/hostname\n"
    assert [block.type for block in parse_page(source, "page.rst").blocks] == ["comment"] * 3


def test_a_toctree_gives_links():
    page = parse_page(".. toctree::\n   :hidden:\n\n   start\n   The API <api/index>\n", "docs/index.rst")
    assert [link.url for link in page.links] == ["docs/start", "docs/api/index"]


def test_a_console_directive_is_a_shell_block():
    [block] = parse_page(".. console::\n\n    $ acme start\n", "a.rst").blocks
    assert (block.language, block.text, block.lines) == ("console", "$ acme start", (3,))


def test_substitutions_are_resolved_wherever_they_are_defined_and_lines_stay_the_pages():
    source = (
        "|Name| |badge|\n==============\n\nGet |name|_ |c|,\nnot ``|name|`` or |unknown|.\n\n"
        ".. parsed-literal::\n\n   pip install acme==|v|\n\nRun::\n\n   a |v| b\n\n"
        ".. |name| replace:: Acme\n   |v|\n.. |badge| image:: b.svg\n.. |c| unicode:: 0xA9 .. the sign\n"
        ".. _name: https://acme.example\n.. include:: names.txt\n"
    )
    page = parse_page(source, "page.rst", include=lambda path, _: (path, ".. |v| replace:: 2.1\n"))
    assert [(block.line, block.text) for block in page.blocks] == [
        (1, "Acme 2.1"),
        (4, "Get [Acme 2.1](https://acme.example) ©,\nnot `|name|` or |unknown|."),
        (7, "pip install acme==2.1"),
        (11, "Run:"),
        (13, "a |v| b"),
    ]


def test_substitutions_that_use_themselves_stay_within_the_size_of_a_page():
    [prose] = blocks(f"|a|\n\n.. |a| replace:: {'|a| words and more words ' * 400}\n", "prose")
    assert len(prose.text) < 2 * page_limits.PAGE_BYTES
