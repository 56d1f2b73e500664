import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from auditor.docs import page_limits
from auditor.docs.rendering import parts, to_markdown
from auditor.errors import PageError, UsageError

APP = "import os\n# [start:main]\n@cache\ndef main():\n    go()\n# [end:main]\n"


@pytest.fixture
def repo(tmp_path):
    def write(files):
        for name, content in {".git/HEAD": "", **files}.items():
            path = tmp_path / "my repo" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / "my repo"

    return write


def problem(browser, link):
    with pytest.raises(PageError) as raised:
        browser.read(link)
    return raised.value.problem


def test_a_page_is_named_from_the_top_of_its_repository_or_folder(repo, browse, tmp_path):
    assert browse(repo({"docs/Café start.MD": "# A"}) / "docs/Café start.MD").entry().url == "docs/Café start.MD"
    (tmp_path / "loose.md").write_text("# A")
    assert browse("loose.md").entry().url == "loose.md"


@pytest.mark.parametrize("start", ["index.rst", "README.md", "Getting-Started.mdx", "docs/index.md"])
def test_a_folders_entry_is_its_start_page(repo, browse, start):
    assert browse(f"{repo({start: 'A', 'api.md': 'B', 'faq.md': 'C'})}/").entry().url == start


def test_a_folder_with_no_start_page_asks_for_one(repo, browse):
    with pytest.raises(UsageError, match=r"such as api\.md"):
        browse(repo({"api.md": "B", "faq.md": "C"})).entry()


@pytest.mark.parametrize("section", ["set-up", "Set Up", "set%20up"])
def test_a_section_keeps_its_subsections_and_true_lines(repo, browse, section):
    source = "# A\n\n[a](a.md)\n\n## Set up\n\n### More\n\n[b](b.md)\n\n## Next\n"
    page = browse(f"{repo({'README.md': source})}/README.md#{section}").entry()
    assert [block.line for block in page.blocks] == [5, 7, 9]
    assert ([link.url for link in page.links], page.source) == (["b.md"], source)


def test_an_unknown_section_names_the_nearest(repo, browse):
    with pytest.raises(UsageError, match="nearest are #install"):
        browse(f"{repo({'README.md': '# Install'})}/README.md#instal").entry()


@pytest.mark.parametrize("link", ["guide.md", "guide", "./guide.html#x", "guide/", "docs/guide.md", "/guide"])
def test_links_are_read_however_they_are_spelled(repo, browse, link):
    browser = browse(repo({"docs/index.md": "A", "docs/guide.md": "B"}) / "docs")
    assert browser.read(link).url == "docs/guide.md"


def test_a_pages_own_link_is_not_confused_with_a_neighbour_of_the_same_name(repo, browse):
    browser = browse(
        repo({"docs/README.md": "[up](../README.md) [x](../x.md)", "README.md": "", "docs/x.md": ""}) / "docs"
    )
    entry = browser.entry()
    up, dead = (link.url for link in entry.links)
    assert browser.read(up).url == browser.read(up, base=entry.url).url == "README.md"
    assert problem(browser, dead) == "not_found"


@pytest.mark.parametrize(
    ("link", "files", "expected"),
    [
        ("gone.md", {}, "not_found"),
        ("gone.md", {"mkdocs.yml": "site_name: A"}, "not_found"),
        ("gone.md", {"mkdocs.yml": "plugins: [gen-files]"}, "refused"),
        ("deep/gone.md", {"docusaurus.config.js": "", "docs/gone.mdx": ""}, "refused"),
        ("some-slug", {}, "refused"),
        ("/api/gone.md", {}, "refused"),
        ("{{ base }}/gone.md", {}, "refused"),
        ("../../gone.md", {}, "refused"),
        ("mailto:a@b.test", {}, "refused"),
        ("https://elsewhere.test/", {}, "refused"),
        ("app.py", {"docs/app.py": ""}, "not_a_document"),
        ("token.txt", {"docs/token.txt": ""}, "not_a_document"),
        ("big.md", {"docs/big.md": b"a" * (page_limits.PAGE_BYTES + 1)}, "too_large"),
    ],
)
def test_a_link_is_called_dead_only_when_it_surely_is(repo, browse, link, files, expected):
    browser = browse(repo({"docs/index.md": "A", **files}) / "docs")
    with pytest.raises(PageError) as raised:
        browser.read(link, base="docs/index.md")
    assert raised.value.problem == expected


def test_a_file_in_another_encoding_is_named_as_such(repo, browse):
    with pytest.raises(PageError, match="not saved as UTF-8"):
        browse(repo({"README.md": "é".encode("utf-16")})).entry()


@pytest.mark.parametrize(
    "name",
    [
        *(".env", ".private/a.md", "audit.toml", "out/report.md", "out/pages/a.md", "suite/a.md", "report.md"),
        *("../outside.md", "leaves.md", "hides.md", "loop/../leaves.md"),
    ],
)
def test_private_files_are_neither_read_nor_included_nor_searched(repo, browse, tmp_path, name):
    private = (".env", ".private/a.md", "out/report.md", "out/pages/a.md", "suite/a.md", "report.md", "../outside.md")
    root = repo(
        dict.fromkeys(private, "zebra")
        | {"journey.jsonl": "", "out/journey.jsonl": "", "suite/summary.json": '{"runs": []}'}
        | {"audit.toml": '[target]\nvalidation_commands = ["zebra"]', "README.md": f'```\n--8<-- "{name}"\n```\n'}
    )
    (root / "leaves.md").symlink_to(tmp_path / "outside.md")
    (root / "loop").symlink_to(root / "loop")
    (root / "hides.md").symlink_to(root / ".env")
    browser = browse(root)
    assert problem(browser, name) in ("refused", "not_a_document")
    [code] = browser.entry().blocks
    assert (code.text, bool(code.unresolved)) == ("", True)
    assert browser.search("zebra") == []


def test_docs_that_the_user_names_in_a_hidden_folder_are_served(repo, browse):
    assert browse(repo({".github/README.md": "A"}) / ".github/README.md").entry().url == ".github/README.md"


@pytest.mark.parametrize(
    ("name", "source", "lines"),
    [
        ("a.md", '```python\n--8<-- "src/app.py:3:5"\n```', (3, 4, 5)),
        ("a.md", '```python\n--8<-- "src/app.py:main"\n```', (3, 4, 5)),
        ("a.md", "{* ../src/app.py ln[1,4:5] hl[4] *}", (1, 4, 5)),
        ("a.md", "```python\n{!../src/app.py!}\n```", (1, 2, 3, 4, 5, 6)),
        ("a.md", "```{literalinclude} ../src/app.py\n:start-at: '@cache'\n:lines: 2-3\n```", (4, 5)),
        ("a.rst", ".. literalinclude:: ../src/app.py\n   :pyobject: main", (3, 4, 5)),
        ("a.rst", ".. literalinclude:: /src/app.py\n   :start-after: start:\n   :end-before: go", (3, 4)),
        ("a.rst", ".. include:: ../src/app.py\n   :literal:\n   :end-line: 1", (1,)),
        ("a.mdx", "import A from '!!raw-loader!../src/app.py';\n\n<CodeBlock>{A}</CodeBlock>", (1, 2, 3, 4, 5, 6)),
    ],
)
def test_included_code_points_at_its_own_file(repo, browse, name, source, lines):
    [code] = browse(repo({f"docs/{name}": source, "src/app.py": APP}) / "docs" / name).entry().blocks
    assert (code.source, code.lines, code.language) == ("src/app.py", lines, "python")
    assert code.text.split("\n") == [APP.split("\n")[line - 1] for line in lines]


@pytest.mark.parametrize(
    ("name", "source", "part", "text"),
    [
        ("a.md", 'Hi\n\n--8<-- "part.md"', "part.md", "Run\n\n    go"),
        ("a.mdx", "import Part from './part.mdx';\n\n<Part />", "part.mdx", "Run\n```\ngo\n```"),
        ("a.rst", "Hi\n\n.. include:: part.inc", "part.inc", "Run::\n\n  go"),
    ],
)
def test_an_included_document_stands_at_the_line_that_includes_it(repo, browse, name, source, part, text):
    code = browse(repo({name: source, part: text}) / name).entry().blocks[-1]
    assert (code.text, code.source, code.lines, code.line) == ("go", part, (3,), 3)


@pytest.mark.parametrize(
    ("source", "why"),
    [
        (".. include:: a.rst", "includes itself"),
        (".. literalinclude:: gone.py", "no such file"),
        (".. literalinclude:: a.rst\n   :lines: x", "cannot be found"),
    ],
)
def test_an_include_that_cannot_be_followed_says_why(repo, browse, source, why):
    assert why in to_markdown(browse(repo({"a.rst": source}) / "a.rst").entry())


def test_includes_that_multiply_stop_at_the_limit(repo, browse):
    files = {f"{n}.md": f'--8<-- "{n + 1}.md"\n' * 10 for n in range(12)}
    assert "more than the limit" in to_markdown(browse(repo(files) / "0.md").entry())


def test_search_ranks_headings_first_and_names_the_part(repo, browse):
    long = "# Guide\n\n" + "Filler words here.\n\n" * 1000 + "## Webhooks\n\nSign each café call.\n"
    browser = browse(repo({"README.md": "# Acme\n\nIt has webhooks and more.", "guide.md": long}))
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(browser.search, ["webhook cafe"] * 4)
    assert others == [first] * 3
    assert [(hit.url, hit.heading) for hit in first] == [("guide.md", "Webhooks"), ("README.md", "Acme")]
    assert first[0].snippet in parts(browser.read("guide.md"))[first[0].part - 1]


@pytest.mark.parametrize("query", ['"', "", "NEAR(a b) OR", "body: * -x ^", "_", "\0", "a " * 10_000], ids=range(7))
def test_any_query_is_only_words(repo, browse, query):
    assert browse(repo({"README.md": "Hello"})).search(query) == []


def test_reading_local_markdown_imports_no_web_or_html_library(repo):
    program = (
        "import pathlib, sys; from auditor.config.tables import Audit; from auditor.docs import open_docs\n"
        "open_docs(Audit(target={'name': 'A', 'docs_url': '.'}), pathlib.Path(sys.argv[1])).entry()\n"
        "print({'httpx', 'bs4', 'docutils'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program, repo({"README.md": "A"})], text=True) == "set()\n"
