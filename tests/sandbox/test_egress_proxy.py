"""Names resolve by a table and every connection lands on a loopback server, so no packet leaves the machine."""

import hashlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from auditor.ecosystems.registry import Source
from auditor.sandbox.egress_proxy import Outside
from auditor.sandbox.package_settings import PackageSettings

PUBLIC = "100.128.0.1"
LARGE = os.urandom(2**20) * 20
ADDRESSES = {
    "mirror.test": ["10.0.0.1"],
    "loopback.test": ["127.0.0.1"],
    "private.test": ["192.168.0.1"],
    "link-local.test": ["169.254.0.1"],
    "mapped.test": ["::ffff:10.0.0.1"],
    "mixed.test": [PUBLIC, "10.0.0.1"],
    "unknown.test": [],
}


def answer(request):
    if request.command == "POST":
        body = request.rfile.read(int(request.headers["Content-Length"]))
        return 200, {}, hashlib.sha256(body).hexdigest().encode()
    return 200, {}, LARGE if request.path == "/large" else f"{request.headers['Host']} {request.path}".encode()


@pytest.fixture
def gated(bubblewrap_backend, open_sandbox, serve_http, monkeypatch):
    port = serve_http(answer)
    seen = SimpleNamespace(resolved=[], dialled=[], connections=[], port=port)

    def resolve(host, _):
        seen.resolved.append(host)
        if host == "far.test":
            raise OSError("Name or service not known")
        return ADDRESSES.get(host, [PUBLIC])

    def dial(address, _):
        seen.dialled.append(address)
        return socket.create_connection(("127.0.0.1", port))

    def open_gated(backend=bubblewrap_backend, **spec):
        # The sample page is asked for directly, not through `dial`, so it is answered beforehand.
        monkeypatch.setattr("auditor.sandbox.package_sources.remembered", lambda key, ask: {})
        sources = tuple(Source(client, "https://mirror.test/") for client in ("pip", "npm"))
        outside = Outside(resolver=resolve, dial=dial, settings=PackageSettings(sources))
        sandbox = open_sandbox(type(backend)(outside=outside), on_connection=seen.connections.append, **spec)
        seen.run = lambda command: sandbox.run(command, timeout=60).stdout.head.decode()
        return seen

    return open_gated


@pytest.mark.parametrize("options", ["", "--proxytunnel"])
def test_a_public_host_is_reached_at_the_address_that_was_checked(gated, options):
    gate = gated(network="public")
    assert gate.run(f"curl {options} 'http://api.test:81/a?b'") == "api.test:81 /a?b"
    assert (gate.resolved, gate.dialled) == (["api.test"], [PUBLIC])
    assert [(c.host, c.port, c.outcome, c.package_source) for c in gate.connections] == [
        ("api.test", 81, "connected", False)
    ]


@pytest.mark.parametrize("network", ["public", "packages"])
@pytest.mark.parametrize("name", ["loopback", "private", "link-local", "mapped", "mixed"])
def test_an_address_that_is_not_public_is_refused_even_when_its_name_is_allowed(gated, network, name):
    gate = gated(network=network, allowed_hosts=("*.test",))
    assert "not public" in gate.run(f"curl http://{name}.test")
    assert (gate.dialled, gate.connections[0].outcome) == ([], "refused")


def test_packages_admits_only_sources_and_listed_hosts_and_looks_up_no_other(gated):
    gate = gated(network="packages", allowed_hosts=("api.test", "*.cdn.test"))
    admitted = ["mirror.test:443", "API.test.", "a.b.cdn.test"]
    refused = ["mirror.test:22", "x.api.test", "cdn.test", "notcdn.test"]
    gate.run("curl -p " + " ".join(f"http://{host}" for host in admitted + refused))
    assert [c.outcome for c in gate.connections] == ["connected"] * 3 + ["refused"] * 4
    assert gate.connections[0].package_source
    assert gate.resolved == ["mirror.test", "api.test", "a.b.cdn.test"]


def test_none_refuses_even_package_sources(gated):
    gate = gated(network="none")
    gate.run("curl https://mirror.test")
    assert (gate.resolved, gate.connections[0].outcome) == ([], "refused")


def test_an_allowed_host_that_cannot_be_reached_has_failed(gated):
    gate = gated(network="public")
    assert "could not reach unknown.test" in gate.run("curl http://unknown.test")
    assert gate.connections[0].outcome == "failed"


def test_a_request_that_is_not_for_a_proxy_is_turned_away(gated):
    gate = gated(network="public")
    assert gate.run("curl -w %{http_code} -o /dev/null $http_proxy") == "400"
    assert not gate.connections


def test_large_bodies_and_many_connections_pass_intact(gated, backend):
    gate = gated(backend, network="public")
    digest = gate.run("curl -o large http://api.test/large && curl -H Expect: --data-binary @large http://api.test")
    assert digest == hashlib.sha256(LARGE).hexdigest()
    assert gate.run("curl -Z --parallel-max 4 'http://api.test/[101-400]'").count("api.test") == 300


def test_there_is_no_route_around_the_gate(sandbox):
    assert sandbox.run("tail -n +2 /proc/net/route", timeout=30).stdout.total == 0


def test_a_burst_of_connections_to_one_host_asks_for_its_address_once():
    asked = []
    outside = Outside(resolver=lambda host, _: asked.append(host) or [PUBLIC])
    with ThreadPoolExecutor(32) as pool:
        answers = list(pool.map(outside.resolve, ["api.test"] * 100, [443] * 100))
    assert (asked, answers) == (["api.test"], [[PUBLIC]] * 100)


def test_the_hosts_proxy_is_given_checked_addresses_and_only_names_that_the_user_chose(gated, proxy):
    gate = gated(network="public", allowed_hosts=("api.test", "private.test"))
    proxy.use(gate.port, no_proxy=".direct.test", login=None)
    urls = ["-p http://api.test:443", "http://api.test/a?b", "-d 1 -o /dev/null http://api.test", "http://other.test"]
    urls += ["-p http://mirror.test:443", "http://a.direct.test", "http://private.test", "http://far.test"]
    said = gate.run("".join(f"curl {url}; echo; " for url in urls) + "env").split("\n")
    assert said[:6] == ["api.test:443 /", "api.test /a?b", "", "other.test /", "mirror.test:443 /", "a.direct.test /"]
    assert proxy.requests == [
        *("CONNECT api.test:443", "GET http://api.test:80/a?b", "CONNECT api.test:80"),
        *(f"CONNECT {PUBLIC}:80", "CONNECT mirror.test:443"),
    ]
    assert gate.dialled == [PUBLIC]
    assert [c.outcome for c in gate.connections[-2:]] == ["refused", "failed"]
    assert "a host that an audit lists" in gate.connections[-1].reason
    assert str(proxy.port) not in "".join(line for line in said if "proxy" in line.lower())


def test_a_listed_host_that_only_the_proxy_can_look_up_is_reached_and_a_refusal_is_told(gated, proxy):
    gate = gated(network="packages", allowed_hosts=("far.test",))
    proxy.use(gate.port)
    assert gate.run("curl http://far.test; curl -p http://other.test") == "far.test /"
    assert proxy.requests == ["CONNECT far.test:80"]
    proxy.login = "another"
    gate.run("curl -p http://far.test")
    assert [c.outcome for c in gate.connections] == ["connected", "refused", "failed"]
    assert gate.connections[-1].reason == "the proxy answered 407 Proxy Authentication Required"


def test_a_second_request_on_a_connection_never_reaches_the_hosts_proxy(gated, proxy):
    gate = gated(network="packages", allowed_hosts=("api.test",))
    proxy.use(gate.port, login=None)
    both = r"GET http://api.test/ HTTP/1.1\r\n\r\nGET http://other.test/ HTTP/1.1\r\n\r\n"
    said = gate.run(f"exec 3<>/dev/tcp/127.0.0.1/${{http_proxy##*:}}; printf '{both}' >&3; cat <&3")
    assert said.endswith("api.test /")
    assert proxy.requests == ["GET http://api.test:80/"]
