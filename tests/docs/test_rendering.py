import pytest

from auditor.docs import page_limits
from auditor.docs.parsing import parse_page
from auditor.docs.rendering import parts, to_markdown


def test_a_model_sees_tabs_titles_and_intact_code_but_no_comments():
    source = '<!-- hush -->\n=== "pip"\n    ~~~md title="a.md"\n    ```\n    \tb\n    ~~~\n\nSee [it](../it.md).\n'
    assert to_markdown(parse_page(source, "docs/page.md")) == (
        '**Tab: pip**\n\n````md title="a.md"\n```\n\tb\n````\n\n(End of tabs.)\n\nSee [it](it.md).'
    )


def test_parts_are_cut_between_blocks():
    page = parse_page(("```\n" + "line\n" * 500 + "```\n\n") * 20, "page.md")
    assert "\n\n".join(parts(page)) == to_markdown(page)
    assert [part.count("```") for part in parts(page)] == [8] * 5


def test_a_block_longer_than_a_part_is_cut_between_lines_and_loses_nothing():
    page = parse_page("```\n" + "line\n" * 6000 + "```", "page.md")
    assert "\n".join(parts(page)) == to_markdown(page)
    assert max(map(len, parts(page))) <= page_limits.PART_CHARACTERS


def test_an_empty_page_has_one_part():
    assert parts(parse_page("", "page.md")) == [""]


@pytest.mark.parametrize(
    ("name", "source", "shown"),
    [
        ("a.md", "[![CI](b.svg)](ci.md)\n\n![A graph](g.png) `![a](b)`", "(Picture: A graph) `![a](b)`"),
        ("a.md", "[TOC]\n\n(start)=\n# Start\n\n[[open-in-colab]]\n\n> [!TIP]\n> Go.", "# Start\n\n**Tip**\nGo."),
        ("a.md", ":material-play: [Go](b.md){ .button } now{: #here }", "[Go](b.md) now"),
        ("a.md", "Use {:.2f}, {name} or `{: .wide }`.", "Use {:.2f}, {name} or `{: .wide }`."),
        (
            "a.md",
            '<hfoptions id="x">\n<hfoption id="pip">\n\nOne.\n\n</hfoption>\n</hfoptions>\n\nEnd.',
            "**Tab: pip**\n\nOne.\n\n(End of tabs.)\n\nEnd.",
        ),
        (
            "a.md",
            '{{< tabs >}}\n{{% tab name="pip" %}}\nOne.\n{{% /tab %}}\n{{< tab "uv" >}}\nTwo.\n{{< /tabs >}}\nEnd.',
            "**Tab: pip**\n\nOne.\n\n**Tab: uv**\n\nTwo.\n\n(End of tabs.)\n\nEnd.",
        ),
        (
            "a.md",
            '```console\n$ <font color="red">go</font> &lt;a\n---> 100%\n<b>ok</b>\n```',
            "```console\n$ go <a\nok\n```",
        ),
        ("a.md", "```console\n$ curl localhost\n<b>ok</b>\n```", "```console\n$ curl localhost\n<b>ok</b>\n```"),
        ("a.rst", ":orphan:\n\n`load <json.load>` gives ``dict``\\s; `cat <f>`.", "`load` gives `dict`s; `cat <f>`."),
    ],
)
def test_a_model_sees_what_a_visitor_would_and_none_of_the_sites_markup(name, source, shown):
    assert to_markdown(parse_page(source, name)) == shown


@pytest.mark.parametrize(
    "include",
    ["{% include a.md %}", '{% include-markdown "a.md" start="<!--s-->" %}', '{{< include "a.md" >}}', "<<< ./a.md"],
)
def test_an_include_that_is_not_followed_is_explained(include):
    assert to_markdown(parse_page(include, "page.md")).startswith("(An included file cannot be shown here")
