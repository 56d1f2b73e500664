"""The gate's use of a proxy is tested with the gate."""

import pytest

from auditor.errors import PageError
from auditor.proxies import proxy_for
from auditor.sandbox.package_settings import PackageSettings
from auditor.sandbox.package_sources import PackageSources
from tests.support.sites import PUBLIC_ADDRESS, redirect


@pytest.fixture
def site(internet, proxy, monkeypatch):
    site = internet.serve("docs.acme.test", {"/a.md": "# A", "/away": redirect("https://inner.acme.test/")})
    monkeypatch.setenv("SSL_CERT_FILE", str(internet.ca_file))
    proxy.use(site.port)
    return site


def failure(browser):
    with pytest.raises(PageError) as raised:
        browser.entry()
    return raised.value


@pytest.mark.parametrize("known_here", [True, False])
def test_docs_are_read_through_the_proxy(site, internet, proxy, browse, known_here):
    if not known_here:
        internet.addresses.clear()
    assert browse(f"{site.url}/a.md", internet).entry().title == "A"
    assert (proxy.requests, internet.connections) == (["CONNECT docs.acme.test:443"], [])


def test_no_proxy_and_a_preview_go_direct(site, internet, proxy, browse, preview):
    proxy.use(site.port, no_proxy="example.test, .acme.test")
    assert browse(f"{site.url}/a.md", internet).entry().title == "A"
    assert browse(preview({"/b.md": "# B"}).url + "/b.md").entry().title == "B"
    assert (proxy.requests, internet.connections) == ([], [PUBLIC_ADDRESS])


def test_a_private_address_is_refused_before_the_proxy_is_asked(site, internet, proxy, browse):
    internet.addresses["inner.acme.test"] = ["10.0.0.1"]
    browser = browse(f"{site.url}/away", internet, allowed_web_origins=["https://inner.acme.test"])
    assert (failure(browser).problem, proxy.requests) == ("refused", ["CONNECT docs.acme.test:443"])


def test_a_proxy_that_reaches_another_host_is_caught_by_its_certificate(site, internet, browse):
    assert "CERTIFICATE_VERIFY_FAILED" in failure(browse("https://other.test", internet)).detail


def test_a_proxys_refusal_is_not_taken_for_the_sites(site, internet, proxy, browse):
    proxy.login = "another"
    error = failure(browse(f"{site.url}/a.md", internet))
    assert error.problem == "unreachable"
    assert error.detail == "the proxy did not connect to it: 407 Proxy Authentication Required"


@pytest.mark.parametrize("value", ["socks5://me:hush@127.0.0.1:1", "http://me:hush@127.0.0.1:port", "http://"])
def test_a_setting_that_cannot_be_used_is_named_and_not_repeated(site, internet, browse, monkeypatch, value):
    monkeypatch.setenv("HTTPS_PROXY", value)
    assert failure(browse(site.url, internet)).detail == "HTTPS_PROXY must be like http://proxy.example.com:3128"
    assert internet.connections == []


@pytest.mark.parametrize(
    ("url", "no_proxy", "is_direct"),
    [
        ("https://a.acme.test", "*", True),
        ("https://a.acme.test", "ACME.test", True),
        ("https://notacme.test", "acme.test", False),
        ("https://a.test", "a.test:443", True),
        ("https://a.test:8443", "a.test:443", False),
        ("http://10.1.2.3", "a.test, 10.0.0.0/8", True),
        ("http://[fd00::1]", "10.0.0.0/8", False),
        ("http://[::1]:8000", "", True),
        ("http://localhost:8000", "", True),
    ],
)
def test_no_proxy_is_read_as_other_tools_read_it(proxy, url, no_proxy, is_direct):
    proxy.use(0, no_proxy)
    assert (proxy_for(url) is None) == is_direct


def test_our_own_requests_to_package_sources_take_the_same_route(proxy, preview):
    mirror = preview({"/simple/": "listing"})
    proxy.use(mirror.port)
    with PackageSources(PackageSettings()).client() as client:
        assert [client.get(f"{url}/simple/").text for url in ("http://mirror.test", mirror.url)] == ["listing"] * 2
    assert proxy.requests == ["GET http://mirror.test/simple/"]
