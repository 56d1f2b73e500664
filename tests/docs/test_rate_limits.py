"""Sparing a site: what is crawled, how fast, and what is fetched only once."""

import itertools
import time
from concurrent.futures import ThreadPoolExecutor
from email.utils import formatdate

import pytest

from auditor.diagnosis.contradictions import contradiction_findings
from auditor.docs import WebCache, page_limits
from auditor.docs.quota import Quota
from auditor.errors import PageError
from auditor.experiments.inspection import inspect_links
from auditor.journey.run_events import PageRead
from auditor.readers.docs_tools import DocsTools
from auditor.suite import SuiteOptions, plan_suite, run_suite
from tests.support.journeys import beginning
from tests.support.sites import answer, redirect
from tests.support.suites import HELLO, write_audit


class Clock:
    now = 0

    def __call__(self):
        return self.now


def page(*links):
    return "<h1>Zebra</h1>" + "".join(f'<p><a href="{link}">More</a></p>' for link in links)


def limited(pages, allowance):
    """As huggingface.co counts pages, in one window of five minutes."""
    asked = itertools.count(1)

    def serving(body):
        def serve(request):
            left = allowance - next(asked)
            headers = {
                "RateLimit": f'"pages";r={max(left, 0)};t=290',
                "RateLimit-Policy": f'"fixed window";"pages";q={allowance};w=300',
            }
            request.answer(body, status=200 if left >= 0 else 429, headers=headers)

        return serve

    return {path: serving(body) for path, body in pages.items()}


def problem(browser, link):
    with pytest.raises(PageError) as raised:
        browser.read(link)
    return raised.value.problem


@pytest.mark.parametrize("entry", ["/docs/acme/index", "/docs/acme", "/docs/acme/", "/docs/acme/start/"])
def test_search_stays_in_the_entry_pages_section(preview, browse, entry):
    others = ["/blog/a", "/docs/", "/docs/other/a", "/docs/acme-two/a"]
    site = preview({path: page(*others) for path in [*others, "/docs/acme/deep/a", "/docs/acme/unlinked"]})
    site.pages[entry] = page("/docs/acme/deep/a", *others)
    site.pages["/sitemap.xml"] = "".join(f"<loc>{site.url}{path}</loc>" for path in site.pages)
    site.pages["/llms.txt"] = "- [Another product](/docs/other/a)"
    browser = browse(site.url + entry)
    found = {hit.url.removeprefix(site.url) for hit in browser.search("zebra")}
    assert found == {entry, "/docs/acme/deep/a", "/docs/acme/unlinked"}
    assert [hit.url for hit in browser.search("product")] == [f"{site.url}/llms.txt"]
    assert set(others).isdisjoint(site.requests)
    assert browser.read("/blog/a").title == "Zebra"


def test_a_page_that_llms_txt_lists_is_fetched_once_as_markdown(preview, browse):
    site = preview({"/start": page("a/"), "/a/": page(), "/a.md": "# Zebra", "/llms.txt": "- [A](/a.md)"})
    assert len(browse(f"{site.url}/start").search("zebra")) == 2
    assert [path for path in site.requests if path.startswith("/a")] == ["/a.md"]


def test_search_and_link_checks_leave_room_for_readers_and_the_next_run_asks_for_nothing_twice(
    preview, browse, journey
):
    paths = [f"/docs/{number}" for number in range(60)]
    site, shared = preview(limited({"/docs/index": page(*paths), **dict.fromkeys(paths, page())}, 24)), WebCache()
    docs = browse(f"{site.url}/docs/index", shared=shared)
    journey.record(beginning())
    entry = journey.record(PageRead(page=docs.entry())).page
    inspect_links(entry, docs, journey)
    said = DocsTools(docs, journey, entry).search_docs("giraffe").text
    assert "No page" not in said
    assert "the site limits how many pages" in said
    assert contradiction_findings(journey.events) == []
    assert docs.read(paths[-1]).title == "Zebra"
    asked_before = len(site.requests)
    assert browse(f"{site.url}/docs/index", shared=shared).search("zebra")
    # Answers that cross can make the first search stop a page early, and the next may then take that page.
    assert set(site.requests[asked_before:]) <= set(paths) - set(site.requests[:asked_before])
    fetched = [path for path in site.requests if path in site.pages]
    assert len(set(fetched)) == len(fetched) < 24


def test_a_search_that_was_cut_short_goes_on_when_the_limit_has_passed(preview, browse):
    site, clock = preview({"/": page("a"), "/a": answer(status=429, headers={"Retry-After": 200})}), Clock()
    browser = browse(site.url, shared=WebCache(clock))
    assert (len(browser.search("zebra")), browser.coverage.gap) == (1, "rate_limit")
    site.pages["/a"] = page()
    assert (problem(browser, "a"), site.requests.count("/a")) == ("rate_limited", 1)
    clock.now = 200
    assert (len(browser.search("zebra")), browser.coverage.gap) == (2, None)


def test_a_short_wait_is_waited(preview, browse, monkeypatch):
    replies, clock = iter([answer(status=429, headers={"Retry-After": 45}), answer(page())]), Clock()
    site = preview({"/": lambda request: next(replies)(request)})
    monkeypatch.setattr(time, "sleep", lambda seconds: setattr(clock, "now", clock.now + seconds))
    assert (browse(site.url, shared=WebCache(clock)).entry().title, clock.now) == ("Zebra", 45)


def test_a_bare_403_soon_after_a_429_is_not_the_pages_fault(preview, browse):
    site = preview({"/": page(), "/a": answer(status=429, headers={"Retry-After": 0}), "/b": answer(status=403)})
    browser = browse(site.url)
    assert [problem(browser, link) for link in "ab"] == ["rate_limited"] * 2


@pytest.mark.parametrize(
    ("status", "headers", "wait"),
    [
        (429, {"retry-after": "90"}, 90),
        (429, {"retry-after": lambda now: formatdate(now + 90, usegmt=True)}, 90),
        (429, {"retry-after": "9" * 8}, 3600),
        (429, {"retry-after": "soon", "ratelimit": "r=;t=nan"}, 2),
        (503, {"retry-after": "90"}, 90),
        (429, {"ratelimit": '"pages";r=0;t=90'}, 90),
        (200, {"ratelimit": '"day";r=900;t=5000, "pages";r=0;t=90'}, 90),
        (200, {"ratelimit": "limit=100, remaining=0, reset=90"}, 90),
        (200, {"ratelimit-remaining": "0", "ratelimit-reset": "90"}, 90),
        (403, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": lambda now: f"{now + 90:.0f}"}, 90),
        (200, {"x-ratelimit-remaining": "0", "x-ratelimit-reset": lambda now: f"{1000 * (now + 90):.0f}"}, 90),
        (200, {"ratelimit": '"pages";r=1;t=90'}, 0),
    ],
)
def test_each_way_of_stating_a_limit_is_obeyed(monkeypatch, status, headers, wait):
    monkeypatch.setattr(time, "time", lambda: 1_800_000_000)
    quota = Quota(Clock())
    sent = {name: value(time.time()) if callable(value) else value for name, value in headers.items()}
    assert quota.note(status, sent, number=0) == (status != 200)
    assert quota.take(sparing=False) == wait


def test_a_late_answer_does_not_give_back_what_was_used_since():
    quota = Quota(Clock())
    for _ in range(5):
        quota.take(sparing=False)
    quota.note(200, {"ratelimit": '"pages";r=5;t=90'}, number=1)
    assert [quota.take(sparing=False) for _ in range(2)] == [0, 90]


def test_browsers_that_share_fetch_a_page_once_until_it_expires(preview, browse):
    site, clock = preview({"/a.md": "# A"}), Clock()
    shared = WebCache(clock)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda browser: browser.entry(), [browse(f"{site.url}/a.md", shared=shared) for _ in range(4)]))
    assert site.requests == ["/a.md"]
    site.pages["/a.md"], clock.now = "# B", page_limits.CACHE_SECONDS
    assert browse(f"{site.url}/a.md", shared=shared).entry().title == "B"


def test_the_oldest_pages_make_room(preview, browse, monkeypatch):
    monkeypatch.setattr(page_limits, "CACHE_BYTES", 25_000)
    site, shared = preview({f"/{name}.md": "a" * 10_000 for name in "abc"}), WebCache()
    for name in "abccba":
        browse(f"{site.url}/{name}.md", shared=shared).entry()
    assert site.requests == ["/a.md", "/b.md", "/c.md", "/a.md"]


@pytest.mark.parametrize(("query", "control"), [("?signature=a", ""), ("", "private, max-age=60"), ("", "no-store")])
def test_a_private_page_is_not_shared(preview, browse, query, control):
    site, shared = preview({"/a": answer(page(), headers={"Cache-Control": control})}), WebCache()
    for _ in range(2):
        browse(f"{site.url}/a{query}", shared=shared).entry()
    assert site.requests.count("/a") == 2


def test_a_shared_page_is_shown_only_to_a_browser_that_may_read_it(internet, browse):
    other, shared = internet.serve("other.test", {"/": page()}), WebCache()
    site = internet.serve("docs.acme.test", {"/": redirect(other.url)})
    assert browse(site.url, internet, shared, allowed_web_origins=[other.url]).entry().title == "Zebra"
    assert problem(browse(site.url, internet, shared), site.url) == "refused"


@pytest.mark.parametrize(("pages", "is_whole"), [(3, True), (4, False)])
def test_only_a_search_of_every_page_says_that_no_page_matches(tmp_path, browse, journey, monkeypatch, pages, is_whole):
    monkeypatch.setattr(page_limits, "CRAWL_PAGES", 3)
    for number in range(pages):
        (tmp_path / f"{number}.md").write_text("Zebra" if number == 0 else "Words")
    docs = browse("0.md")
    tools = DocsTools(docs, journey, docs.entry())
    for query in ("giraffe", "zebra"):
        said = tools.search_docs(query).text
        assert ("No page" in said, "only 3 pages, since it stopped at its page limit" in said) == (
            is_whole,
            not is_whole,
        )
        assert journey.events[-1].partial != is_whole


@pytest.mark.usefixtures("bubblewrap_backend")
def test_a_suites_audits_share_pages(cli, preview):
    site = preview({**dict.fromkeys(["/a.md", "/b.md"], f"{HELLO}\n[More](more.md)"), "/more.md": "# More"})
    files = [write_audit(cli, name, None, target={"docs_url": f"{site.url}/{name}.md"}) for name in "ab"]
    assert run_suite(plan_suite(files), cli.folder / "out", SuiteOptions(workers=2)).exit_code == 0
    assert site.requests.count("/more.md") == 1


def test_an_agent_that_was_kept_from_a_page_gives_no_score(preview, audit_by_agent):
    site = preview({"/a.md": "# Start\n\nSee [how](b.md).", "/b.md": answer(status=429, headers={"Retry-After": 200})})
    script = [("read_docs", {"url": "b.md"})]
    outcome = audit_by_agent("", script, {"docs_url": f"{site.url}/a.md"}, network="none")
    assert (outcome.card["stop"], outcome.card["score"]) == ("environment_blocked", None)
    assert [finding["blame"] for finding in outcome.card["findings"]] == ["environment"]
