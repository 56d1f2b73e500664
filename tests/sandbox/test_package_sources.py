"""The host's real pip and npm are pointed at a mirror on loopback that wants a login."""

import base64
import io
import json
import os
import tarfile
import zipfile
from types import SimpleNamespace

import pytest

from auditor.ecosystems.registry import Source
from auditor.sandbox.egress_proxy import Outside
from auditor.sandbox.package_settings import PackageSettings, read_package_settings, remembered
from auditor.sandbox.package_sources import PackageSources

PASSWORD, TOKEN = "pip-p@ssword", "npm-token-value"
LOGINS = {"Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode(), f"Bearer {TOKEN}"}
WHEEL = "/files/widget-1-py3-none-any.whl"


def wheel():
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        archive.writestr("widget.py", "print('python widget')")
        archive.writestr("widget-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: widget\nVersion: 1\n")
        archive.writestr("widget-1.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr("widget-1.dist-info/RECORD", "")
    return data.getvalue()


def tarball():
    files = {"package.json": b'{"name": "@acme/widget", "version": "1.0.0"}', "index.js": b"console.log('node widget')"}
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(f"package/{name}")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    return data.getvalue()


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def mirror(serve_http, tmp_path, monkeypatch):
    def answer(request):
        paths.append(request.path)
        version = {"name": "@acme/widget", "version": "1.0.0", "dist": {"tarball": f"http://{host}/npm/widget.tgz"}}
        listing = {"name": "@acme/widget", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": version}}
        pages = {
            "/simple/widget/": ("text/html", f'<a href="http://{host}{WHEEL}">widget</a>'.encode()),
            WHEEL: ("application/zip", wheel()),
            "/npm/@acme%2fwidget": ("application/json", json.dumps(listing).encode()),
            "/npm/widget.tgz": ("application/gzip", tarball()),
        }
        if request.headers["Authorization"] not in LOGINS or request.path not in pages:
            return 404, {}, str(request.headers).encode()
        kind, body = pages[request.path]
        return 200, {"Content-Type": kind}, body

    paths, host = [], f"127.0.0.1:{serve_http(answer)}"
    for name in [name for name in os.environ if name.upper().startswith(("PIP_", "NPM_CONFIG_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "npmrc").write_text(f"@acme:registry=http://{host}/npm/\n//{host}/npm/:_authToken=${{ACME_TOKEN}}\n")
    (tmp_path / "pip.conf").write_text(
        f"[install]\nindex-url = http://me:pip-p%40ssword@{host}/simple\nextra-index-url = {tmp_path.as_uri()}\n"
    )
    monkeypatch.setenv("ACME_TOKEN", TOKEN)
    monkeypatch.setenv("npm_config_userconfig", str(tmp_path / "npmrc"))
    monkeypatch.setenv("PIP_CONFIG_FILE", str(tmp_path / "pip.conf"))
    return SimpleNamespace(host=host, paths=paths)


def test_a_mirror_that_wants_a_login_works_and_the_login_stays_outside(backend, open_sandbox, mirror, cache):
    credentials, connections = [], []
    sandbox = open_sandbox(
        type(backend)(), network="packages", on_credentials=credentials.extend, on_connection=connections.append
    )
    install = "pip install -q widget && python -m widget && npm i -s @acme/widget && node node_modules/@acme/widget"
    result = sandbox.run(install, timeout=120)
    assert result.stdout.head == b"python widget\nnode widget\n", result
    assert {(c.host, c.outcome, c.package_source) for c in connections} == {("127.0.0.1", "connected", True)}
    assert {PASSWORD, TOKEN} <= set(credentials)
    inside = sandbox.run("env; cat package-lock.json; curl ${PIP_INDEX_URL}absent/", timeout=30).stdout.head.decode()
    stored = "".join(file.read_text() for file in cache.rglob("*.json"))
    for hidden in (*credentials, "pip-p%40ssword", "file:"):
        assert hidden not in inside + stored


@pytest.mark.parametrize(
    "request_", ["-X POST ${PIP_INDEX_URL}widget/", "${PIP_INDEX_URL}../account", "${PIP_INDEX_URL}-/whoami"]
)
def test_a_mirrors_login_is_lent_only_for_downloads(bubblewrap_backend, open_sandbox, serve_http, request_):
    requests = []
    url = f"http://127.0.0.1:{serve_http(lambda request: requests.append(request) or (200, {}, b''))}/simple/"
    settings = PackageSettings((Source("pip", url, authorization=f"Bearer {TOKEN}"), Source("npm", url)))
    sandbox = open_sandbox(type(bubblewrap_backend)(outside=Outside(settings=settings)), network="packages")
    assert b"only downloads" in sandbox.run(f"curl --path-as-is {request_}", timeout=30).stdout.head
    assert not requests


def test_the_index_is_asked_where_its_files_live(serve_http):
    storage = serve_http(lambda request: (200, {}, b""))
    files = serve_http(lambda request: (302, {"Location": f"http://127.0.0.1:{storage}/pip.whl"}, b""))
    index = serve_http(lambda request: (200, {}, f'<a href="http://127.0.0.1:{files}/pip.whl#sha256=0">'.encode()))
    sources = PackageSources(PackageSettings((Source("pip", f"http://127.0.0.1:{index}/simple/"),)))
    assert [sources.includes("127.0.0.1", port) for port in (files, storage, index, 1)] == [True, True, False, False]


def test_a_changed_setting_is_noticed_despite_the_cache(mirror, tmp_path):
    for name in ("old", "new"):
        (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = https://{name}.test/simple\n")
        assert read_package_settings().sources[0].url == f"https://{name}.test/simple/"


def test_an_answer_is_asked_for_once():
    answers = iter([{"urls": ["first"]}, {"urls": ["second"]}])
    assert [remembered("key", lambda: next(answers)) for _ in range(2)] == [{"urls": ["first"]}] * 2


def test_a_client_that_the_host_lacks_is_asked_in_the_sandbox(bubblewrap_backend, open_sandbox):
    backend = type(bubblewrap_backend)(outside=Outside(settings=PackageSettings()))
    result = open_sandbox(backend, network="packages").run("printenv PIP_INDEX_URL npm_config_registry", timeout=30)
    assert result.stdout.head.count(b"https://") == 2
