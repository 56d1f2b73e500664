from contextlib import closing

import pytest

from auditor.config.adhoc import audit_of_page
from auditor.docs import open_docs
from auditor.experiments.inspection import search_for_names
from auditor.journey.log import scratch_journey
from auditor.readers.docs_tools import DocsTools
from tests.support.sites import Site


@pytest.fixture
def search(tmp_path):
    def search(names, **files):
        for name, text in files.items():
            (tmp_path / name.replace("_", ".")).write_text(text)
        with closing(open_docs(audit_of_page(str(tmp_path)), tmp_path)) as docs:
            return search_for_names(names, docs)

    return search


def test_a_name_is_mentioned_as_a_whole_word_on_any_page_or_in_what_one_includes(search):
    found = search(
        ["make", "make_all", "--fast", "mak", "included", "marked_up", "only_in_code"],
        index_md='# Acme\n\nCall `acme.make()`,\nor make\\_all.\n\n```python\n--8<-- "example.py"\n```\n',
        unlinked_rst="Flags\n=====\n\nUse ``--fast``.\n",
        api_html="<h1>API</h1><pre><code><b>marked</b>_up()</code></pre>",
        example_py="included()\n",
        other_py="only_in_code()\n",
    )
    assert found.mentions == {
        "make": "index.md:3",
        "make_all": "index.md:4",
        "--fast": "unlinked.rst:4",
        "mak": "",
        "included": "index.md:6",
        "marked_up": "api.html:1",
        "only_in_code": "",
    }
    assert not found.is_partial


@pytest.mark.parametrize(
    "text", ["::: acme.widgets", "::: acme", "```{autofunction} acme.make\n```", ".. automodule:: acme"]
)
def test_text_that_only_the_built_site_has_leaves_a_doubt(search, text):
    assert search(["make"], index_md=f"# API\n\n{text}\n").is_partial


def test_a_note_in_colons_is_no_generated_text(search):
    assert not search(["make"], index_md="# Acme\n\n::: tip\nBe kind.\n:::\n").is_partial


def test_on_the_web_every_section_is_searched_but_not_the_listing_of_the_source(tmp_path):
    links = '<a href="/api/loud.html">API</a> <a href="/_modules/loud.html">Source</a>'
    pages = {
        "/guide/start.html": f"<h1>Start</h1><p>Read on. {links}</p>",
        "/api/loud.html": "<h1>API</h1><p>Give <code>mark</code> for another ending.</p>",
        "/_modules/loud.html": "<h1>Source</h1><pre>def secret(): pass</pre>",
    }
    with (
        closing(Site(pages)) as site,
        closing(open_docs(audit_of_page(f"{site.url}/guide/start.html"), tmp_path)) as docs,
    ):
        found = search_for_names(["mark", "secret"], docs)
    assert (found.mentions, found.pages) == ({"mark": f"{site.url}/api/loud.html:1", "secret": ""}, 2)


def test_a_reader_is_told_that_such_a_page_is_not_empty_by_its_authors_fault(tmp_path):
    (tmp_path / "index.md").write_text("# Acme\n\nSee [the API](api.md).\n")
    (tmp_path / "api.md").write_text("# API\n\n::: acme.widgets\n")
    with closing(open_docs(audit_of_page(str(tmp_path)), tmp_path)) as docs, scratch_journey([], None) as journey:
        tools = DocsTools(docs, journey, docs.entry())
        assert ["not a finding" in text for text in (tools.entry(), tools.read_docs("api.md").text)] == [False, True]
