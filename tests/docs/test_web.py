import gzip
import tracemalloc

import pytest

from auditor.docs import page_limits
from auditor.errors import PageError
from tests.support.sites import PUBLIC_ADDRESS, answer, redirect

HTML = "<h1>Start</h1><p>Install it first.</p><pre>pip install acme</pre>"
MARKDOWN = "# Start\n\nInstall it first.\n\n```\npip install acme\n```\n"


def failure(browser, link=None):
    with pytest.raises(PageError) as raised:
        browser.read(link) if link else browser.entry()
    return raised.value


def test_a_public_site_is_read_once_at_the_address_that_was_checked(internet, browse):
    site = internet.serve("docs.acme.test", {"/a": redirect("http://docs.acme.test/a/"), "/a/": HTML, "/b/": HTML})
    browser = browse("HTTPS://Docs.Acme.test/a", internet)
    assert browser.entry().url == "https://docs.acme.test/a/"
    assert browser.read("../b/#x") is browser.read("https://docs.acme.test/b/")
    assert site.requests.count("/b/") == 1
    assert set(internet.connections) == {PUBLIC_ADDRESS}


@pytest.mark.parametrize(("typed", "served"), [("/start", "/start/"), ("/start/", "/start")])
def test_a_trailing_slash_in_docs_url_makes_no_difference(preview, browse, typed, served):
    assert browse(preview({served: HTML}).url + typed).entry().title == "Start"


def test_a_certificate_for_another_name_is_rejected(internet, browse):
    internet.serve("docs.acme.test", {"/": HTML}, certified_as="other.test")
    assert "CERTIFICATE_VERIFY_FAILED" in failure(browse("https://docs.acme.test", internet)).detail


@pytest.mark.parametrize("address", ["127.0.0.1", "10.0.0.1", "169.254.0.1", "::ffff:10.0.0.1"])
def test_a_name_with_any_private_address_is_refused_on_every_hop(internet, browse, address):
    internet.serve("docs.acme.test", {"/": redirect("https://inner.acme.test/")})
    inner = internet.serve("inner.acme.test", {"/": HTML})
    internet.addresses["inner.acme.test"].append(address)
    browser = browse("https://docs.acme.test", internet, allowed_web_origins=[inner.url])
    assert (failure(browser).problem, inner.requests) == ("refused", [])


def test_another_origin_is_read_only_when_it_is_allowed(internet, browse):
    other = internet.serve("other.test", {"/": HTML})
    site = internet.serve("docs.acme.test", {"/": redirect(other.url)})
    task = {"task": "Start.", "success_criteria": ["it runs"], "validation_commands": ["false"]}
    assert "allowed_web_origins" in failure(browse(site.url, internet, **task)).detail
    # A check has no TOML file in which to allow it.
    assert failure(browse(site.url, internet)).detail.endswith("give its own address")
    assert other.requests == []
    assert browse(site.url, internet, allowed_web_origins=[other.url]).entry().title == "Start"


def test_a_preview_opens_no_other_loopback_origin(preview, browse):
    other = preview({"/": HTML})
    browser = browse(preview({"/": redirect(other.url)}).url, allowed_web_origins=[other.url])
    assert (failure(browser).problem, failure(browser, other.url).problem) == ("refused", "refused")
    assert other.requests == []


@pytest.mark.parametrize(
    ("page", "problem"),
    [
        (None, "not_found"),
        (answer(status=403), "forbidden"),
        (answer(status=401), "login_wall"),
        (answer(status=503), "unreachable"),
        (redirect("https://sso.acme.test/login?next=docs"), "login_wall"),
        ('<h1>Sign in</h1><form><input type="password"></form>', "login_wall"),
        ('<noscript>Enable JavaScript</noscript><div id="app"></div><script src="a.js"></script>', "javascript_shell"),
        (answer(b"%PDF", media_type="application/pdf"), "not_a_document"),
        (redirect("/"), "unreachable"),
        ('<meta http-equiv="refresh" content="0; url=/">', "unreachable"),
        (redirect("file:///docs.md"), "refused"),
        (answer(b"a" * (page_limits.PAGE_BYTES + 1)), "too_large"),
        (answer(b"not gzip", headers={"Content-Encoding": "gzip"}), "unreachable"),
        (answer(HTML, media_type="text/html; charset=hex"), "unreachable"),
        (answer(HTML, headers={"Content-Length": 9999}), "unreachable"),
    ],
)
def test_a_page_that_cannot_be_shown_is_named_for_what_it_is(preview, browse, page, problem):
    assert failure(browse(preview({"/": page}).url)).problem == problem


def test_a_compression_bomb_is_refused_in_flat_memory(preview, browse):
    browser = browse(preview({"/": answer(gzip.compress(bytes(60_000_000)), headers={"Content-Encoding": "gzip"})}).url)
    tracemalloc.start()
    problem = failure(browser).problem
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert problem == "too_large"
    assert peak < 5 * page_limits.PAGE_BYTES


@pytest.mark.parametrize(
    ("opening", "drop"), [(b"", b""), (b"HTTP/1.1 200 OK\r\nA: ", b"a"), (b"HTTP/1.1 200 OK\r\n\r\n", b"a")]
)
def test_a_server_that_stalls_or_drips_is_given_up_on(preview, browse, monkeypatch, opening, drop):
    def drip(request):
        request.wfile.write(opening)
        while not request.server.site.closing.wait(0.02):
            request.wfile.write(drop)

    monkeypatch.setattr(page_limits, "FETCH_SECONDS", 0.3)
    assert "did not arrive within" in failure(browse(preview({"/": drip}).url)).detail


def test_only_lasting_failures_are_remembered(preview, browse):
    site = preview({"/busy": answer(status=503)})
    browser = browse(site.url)
    assert [failure(browser, f"{site.url}/{path}").problem for path in ("busy", "gone")] == ["unreachable", "not_found"]
    site.pages |= {"/busy": HTML, "/gone": HTML}
    assert browser.read(f"{site.url}/busy").title == "Start"
    assert failure(browser, f"{site.url}/gone").problem == "not_found"


def test_a_compressed_page_is_read_in_its_stated_encoding(preview, browse):
    body = gzip.compress("<h1>Café</h1>".encode("latin-1"))
    page = answer(body, media_type="text/html; charset=ISO-8859-1", headers={"Content-Encoding": "gzip"})
    assert browse(preview({"/": page}).url).entry().title == "Café"


def test_a_page_that_only_forwards_is_followed(preview, browse):
    site = preview({"/": '<meta http-equiv="Refresh" content="0; URL=latest/">', "/latest/": HTML})
    assert browse(site.url).entry().url == f"{site.url}/latest/"


def negotiating(for_markdown):
    return lambda request: for_markdown(request) if "markdown" in request.headers["Accept"] else request.answer(HTML)


ALTERNATE = f'<link rel="alternate" type="text/markdown" href="/start.md">{HTML}'


@pytest.mark.parametrize(
    ("pages", "format"),
    [
        ({"/start": negotiating(answer(MARKDOWN, media_type="text/markdown"))}, "markdown"),
        ({"/start": ALTERNATE, "/start.md": MARKDOWN}, "markdown"),
        ({"/start": HTML, "/start.md": MARKDOWN, "/llms.txt": "- [Start](/start.md)"}, "markdown"),
        ({"/start": negotiating(answer(status=404))}, "html"),
        ({"/start": negotiating(redirect("/llms.txt")), "/llms.txt": "# The whole site"}, "html"),
        ({"/start": negotiating(answer('--8<-- "app.py"', media_type="text/markdown"))}, "html"),
        ({"/start": ALTERNATE, "/start.md": MARKDOWN.replace("acme", "acme-old")}, "html"),
        ({"/start": ALTERNATE}, "html"),
    ],
)
def test_a_sites_markdown_is_preferred_only_where_it_is_the_same_page(preview, browse, pages, format):
    page = browse(f"{preview(pages).url}/start").entry()
    assert (page.format, page.blocks[-1].text) == (format, "pip install acme")


def test_a_home_page_that_answers_for_llms_txt_is_not_llms_txt(preview, browse):
    assert browse(preview({"/llms.txt": answer(HTML)}).url).llms_txt() is None


def test_search_finds_pages_by_links_and_llms_txt_or_else_the_sitemap(preview, browse):
    site = preview({f"/{name}": f"<h1>{name}</h1>" for name in ("apples", "pears", "plums")})
    site.pages |= {
        "/": '<h1>Home</h1><a href="next">Next</a><a href="gone">Gone</a>',
        "/next": '<h1>Next</h1><nav><a href="apples">More</a></nav>',
        "/llms.txt": "- [More](/pears)",
        "/sitemap.xml": f"<sitemapindex><loc>{site.url}/part.xml</loc></sitemapindex>",
        "/part.xml": f"<urlset><url><loc>{site.url}/plums</loc></url></urlset>",
    }
    browser = browse(site.url)
    assert site.requests == []
    assert {hit.title for hit in browser.search("apple pear plum")} == {"apples", "pears"}
    assert "/sitemap.xml" not in site.requests
    del site.pages["/llms.txt"]
    assert {hit.title for hit in browse(site.url).search("apple pear plum")} == {"apples", "plums"}


def test_the_crawl_stops_at_its_limit(preview, browse, monkeypatch):
    monkeypatch.setattr(page_limits, "CRAWL_PAGES", 5)
    site = preview({f"/{n}.md": f"Step [on]({n + 1}.md)" for n in range(20)})
    assert len(browse(f"{site.url}/0.md").search("step")) == 5
    assert "/5.md" not in site.requests
