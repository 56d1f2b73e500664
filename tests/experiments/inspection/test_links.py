import pytest

from auditor.diagnosis.contradictions import contradiction_findings
from auditor.experiments.inspection import inspect_links, link_check
from auditor.journey.event import every
from auditor.journey.run_events import PageRead
from auditor.readers.docs_tools import DocsTools
from tests.support.journeys import beginning
from tests.support.sites import answer, redirect

SHELL = "<html><body><div id=root></div><script src=app.js></script></body></html>"


@pytest.fixture
def walk(browse, journey):
    """Inspects the entry page's links, has a reader ask for `followed`, and returns the findings."""

    def findings(docs_url, *followed):
        docs, start = browse(docs_url), beginning()
        target = start.audit.target.model_copy(update={"docs_url": docs_url})
        journey.record(start.model_copy(update={"audit": start.audit.model_copy(update={"target": target})}))
        entry = journey.record(PageRead(page=docs.entry())).page
        inspect_links(entry, docs, journey)
        assert len(every(PageRead, journey.events)) == 1
        for url in followed:
            DocsTools(docs, journey, entry).read_docs(url)
        return contradiction_findings(journey.events)

    return findings


def markdown(text):
    return answer(text, media_type="text/markdown")


def test_a_dead_link_is_reported_once_at_its_line(preview, walk):
    page = "# Start\n\n[Fine](/fine)\n\nRead [the guide](/moved#top).\n\n[Again](/moved)"
    site = preview({"/start": markdown(page), "/fine": markdown("# Fine"), "/moved": redirect("/gone")})
    [finding] = walk(f"{site.url}/start")
    assert (finding.kind, finding.blame, finding.proven, finding.line) == ("dead_link", "docs", False, 5)
    assert finding.quote == "the guide"
    assert finding.error == f"{site.url}/moved#top: the site answered 404 Not Found"


def test_a_missing_file_in_a_repository_is_a_dead_link(tmp_path, walk):
    (tmp_path / ".git").mkdir()
    (tmp_path / "docs").mkdir()
    (tmp_path / "docs/next.md").write_text("# Next\n\n[Deeper](deeper.md)")
    (tmp_path / "docs/start.md").write_text("[Next](next.md)\n[Gone](gone.md)\n[Built](api/) [Out](../../x.md)")
    findings = walk("docs/start.md", "docs/next.md", "docs/deeper.md", "docs/invented.md")
    assert [finding.place for finding in findings] == ["docs/start.md:2", "docs/next.md:3"]


def test_outages_samples_and_the_readers_own_server_are_not_dead_links(preview, walk):
    site = preview({"/down": answer(status=503)})
    page = f"[Down](/down) [Yours](/apps/your-app) [Mail](/cdn-cgi/l/email-protection) [Try it]({site.url}/items)"
    site.pages["/start"] = markdown(page)
    assert walk(f"{site.url}/start", "/down", "/invented", "/items") == []


def test_a_preview_of_the_docs_need_not_serve_the_rest_of_the_site(preview, walk):
    site = preview({"/docs/start": markdown("[Prices](/pricing) [Next](/docs/next) [Up](../api-guide)")})
    assert [finding.quote for finding in walk(f"{site.url}/docs/start")] == ["Next", "Up"]


def test_a_raw_file_is_not_blamed_for_links_that_only_its_repository_can_serve(preview, walk):
    site = preview({"/repo/main/README.md": "[A](examples/) [B](../../issues) [C](/docs/c.md)\n[D](docs/d.md)"})
    assert [finding.quote for finding in walk(f"{site.url}/repo/main/README.md")] == ["D"]


@pytest.mark.parametrize("barrier", [answer(status=403), answer(status=401), SHELL], ids=["403", "login", "shell"])
def test_an_unreadable_page_counts_only_if_the_reader_needed_it_and_it_is_docs(preview, walk, barrier):
    page = markdown("[Needed](/needed) [Unneeded](/unneeded) [Your dashboard](/home)")
    site = preview({"/start": page, **dict.fromkeys(["/needed", "/unneeded", "/home"], barrier)})
    findings = walk(f"{site.url}/start", "/needed", "/home")
    assert [(finding.kind, finding.quote) for finding in findings] == [("unreadable_page", "Needed")]


def test_only_so_many_links_are_tried_and_other_sites_do_not_use_them_up(preview, walk):
    page = " ".join(f"[Mail](mailto:{number}@example.test) [Here](/page{number})" for number in range(100))
    findings = walk(preview({"/start": markdown(page)}).url + "/start")
    assert len(findings) == link_check.MAX_LINKS


def test_a_link_that_hangs_does_not_hold_back_the_others(preview, walk, monkeypatch):
    monkeypatch.setattr(link_check, "SECONDS", 1)
    site = preview({"/start": markdown("[Slow](/slow) [Gone](/gone)"), "/slow": lambda _: site.closing.wait(20)})
    assert [finding.quote for finding in walk(f"{site.url}/start")] == ["Gone"]


def test_llms_txt_is_blamed_for_a_dead_link_to_the_page_and_not_searched_for_others(preview, walk):
    guide = "# Acme\n\n- [Other](/other)\n- [Quickstart](/v1/begin)\n"
    site = preview({"/start": markdown("# Quickstart"), "/llms.txt": guide})
    [finding] = walk(f"{site.url}/start")
    assert (finding.kind, finding.place) == ("dead_link", f"{site.url}/llms.txt:4")
