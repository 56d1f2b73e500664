"""Secrets that are bound to hosts. Every `.test` name leads to one HTTPS API on loopback."""

import base64
import json
import re
import socket
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qs, quote

import pytest

from auditor.addresses import resolve
from auditor.credentials import BoundSecret
from auditor.sandbox.egress_proxy import Outside
from auditor.sandbox.key_swap import KeySwap
from auditor.sandbox.package_settings import PackageSettings, read_package_settings
from tests.support.keyed_api import API_KEY

PUBLIC = "100.128.0.1"
SECRET = BoundSecret("KEY", API_KEY, (("api.test", 443), ("eu.api.test", 8443), ("misnamed.test", 443)))
SECOND = BoundSecret("SECOND", "second-key-0123456789", (("eu.api.test", 8443),))
HELD = SECRET.placeholder
CURL = 'curl -sS -H "Authorization: Bearer $KEY"'
HELLO = f"hello Bearer {HELD}\n"
HTTPX = """python -c 'import httpx, os
print(httpx.get("https://api.test/me", headers={"Authorization": "Bearer " + os.environ["KEY"]}).text, end="")'"""
URLLIB = """python -c 'import os, urllib.request as web
request = web.Request("https://api.test/me", headers={"Authorization": "Bearer " + os.environ["KEY"]})
print(web.urlopen(request).read().decode(), end="")'"""
# Node before 22.21 reads no proxy variable, so this opens the tunnel as an SDK's proxy agent does.
NODE = """node -e 'const { hostname, port } = new URL(process.env.https_proxy);
http.request({ hostname, port, method: "CONNECT", path: "api.test:443" }).end().on("connect", (_, socket) => {
  const headers = { Authorization: "Bearer " + process.env.KEY };
  https.get("https://api.test/me", { socket, agent: false, headers }, (answer) => answer.pipe(process.stdout));
})'"""


@pytest.fixture
def gated(bubblewrap_backend, open_sandbox, keyed_api):
    def resolver(host, port):
        return ["10.0.0.1"] if host == "private.test" else [PUBLIC] if host.endswith(".test") else resolve(host, port)

    def dial(address, port):
        return socket.create_connection(keyed_api.server_address if address == PUBLIC else (address, port), 15)

    def open_gated(backend=bubblewrap_backend, secrets=(SECRET, SECOND), registries=False, trusts=True, **spec):
        settings, connections = read_package_settings() if registries else PackageSettings(), []
        settings = replace(settings, certificates=settings.certificates + keyed_api.certificate * trusts)
        sandbox = open_sandbox(
            type(backend)(outside=Outside(resolver=resolver, dial=dial, settings=settings)),
            network="packages",
            env={secret.name: secret.placeholder for secret in secrets},
            bound_secrets=secrets,
            on_connection=connections.append,
            **spec,
        )

        def run(command):
            result = sandbox.run(command, timeout=120)
            return result.exit_code, (result.stdout.head + result.stderr.head).decode()

        return SimpleNamespace(run=run, sandbox=sandbox, connections=connections)

    return open_gated


def test_each_client_is_let_in_and_the_key_is_nowhere_in_the_sandbox(gated, backend, keyed_api):
    gate = gated(backend, registries=True)
    assert gate.run("pip install -q --no-compile httpx")[0] == 0
    checkpoint = gate.sandbox.checkpoint()
    assert gate.sandbox.restore(checkpoint)
    for number, client in enumerate([f"{CURL} https://api.test/me", HTTPX, URLLIB, NODE]):
        assert gate.run(f"{client} | tee answer-{number}") == (0, HELLO)
    assert [request.headers["Authorization"] for request in keyed_api.requests] == [f"Bearer {API_KEY}"] * 4

    places = "/workspace /tmp /var/tmp /dev/shm /proc/[0-9]*/environ /proc/[0-9]*/cmdline"
    gate.run(f"{{ env; find {places} -type f ! -name all -exec cat {{}} +; }} > all")
    everything = gate.sandbox.read("all")
    assert HELLO.encode() in everything and f"KEY={HELD}\0".encode() in everything
    assert API_KEY.encode() not in everything
    assert not re.search(rb"PRIVATE KEY-----\s+[\w+/]{40}", everything)


def test_the_key_is_put_into_headers_logins_urls_and_fields_but_not_into_prose(gated, keyed_api):
    gate = gated()
    gate.run('curl -u "$KEY:" -H "X-Key: $KEY" "https://api.test/bot$KEY/?key=$KEY" -d "a=1&secret=$KEY&b=my+$KEY"')
    gate.run("""curl https://api.test -H 'Transfer-Encoding: chunked' -d '{"key": "'$KEY'", "say": "KEY='$KEY'"}'""")
    form, document = keyed_api.requests
    assert form.headers["Authorization"] == f"Basic {base64.b64encode(f'{API_KEY}:'.encode()).decode()}"
    assert (form.headers["X-Key"], form.path) == (API_KEY, "/bot{0}/?key={0}".format(quote(API_KEY, safe="")))
    assert parse_qs(form.body.decode()) == {"a": ["1"], "secret": [API_KEY], "b": [f"my {HELD}"]}
    assert json.loads(document.body) == {"key": API_KEY, "say": f"KEY={HELD}"}


def test_a_large_upload_and_a_head_request_pass_intact(gated, keyed_api):
    gate = gated()
    assert gate.run(f"seq 500000 > big; {CURL} --data-binary @big https://api.test") == (0, "ok\n")
    assert keyed_api.requests[0].body == gate.sandbox.read("big")
    assert "Content-Length: 3" in gate.run(f"{CURL} -I https://api.test")[1]


def test_an_echo_of_the_key_comes_back_as_the_placeholder(gated):
    gate = gated()
    answer = gate.run(f"{CURL} -i --suppress-connect-headers https://api.test/escaped")[1]
    assert answer.startswith(f"HTTP/1.1 200 Bearer {HELD}\r\n") and f"X-Seen: Bearer {HELD}\r\n" in answer
    assert answer.endswith(f'Bearer%20{HELD} "Bearer {HELD}"')
    assert gate.run(f"{CURL} --compressed https://api.test/gzip") == (0, f"Bearer {HELD}")
    assert gate.run(f"{CURL} https://api.test/encoded") == (0, f"{HELD} {HELD}")
    login = base64.b64encode(f"me:{HELD}".encode()).decode()
    assert gate.run('curl -s -u "me:$KEY" https://api.test/me') == (0, f"hello Basic {login}\n")


def test_a_streamed_event_arrives_at_once_though_its_key_comes_byte_by_byte(gated):
    read = 'read event; read; echo "$event"; curl -s https://api.test/go-on; cat'
    assert gated().run(f"{CURL} -N https://api.test/events | {{ {read}; }}") == (0, f"data: Bearer {HELD}\nok\nlive")


@pytest.mark.parametrize(
    "echo", [API_KEY, quote(API_KEY, safe=""), base64.b64encode(b"k=" + API_KEY.encode()).decode()]
)
def test_where_an_answer_is_cut_makes_no_difference(echo):
    swap, text = KeySwap([SECRET], ("api.test", 443)), f"{'x' * 300}{echo}, {echo}".encode()
    results = {b"".join(swap.hide_in_stream([text[:cut], text[cut:]])) for cut in range(len(text))}
    assert {result.count(HELD.encode()) for result in results} == {2}


def test_a_connection_is_kept_alive_and_outlasts_a_host_that_hangs_up(gated, keyed_api):
    gate = gated()
    urls = " ".join(f"https://api.test/{path}" for path in ("a", "hang-up", "me"))
    answers = gate.run(f"{CURL} --rate 5/s -w '%{{num_connects}}\\n' {urls}")
    assert answers == (0, f"ok\n1\nok\n0\n{HELLO}0\n")
    first, second, third = (request.port for request in keyed_api.requests)
    assert first == second != third


def test_each_key_goes_to_its_own_hosts_and_ports_alone(gated, keyed_api):
    gate = gated(allowed_hosts=("other.test", "api.test"))
    for origin in ("api.test", "eu.api.test:8443", "api.test:8443", "other.test"):
        gate.run(f'curl -H "A: $KEY" -H "B: $SECOND" https://{origin}')
    assert [(request.headers["A"], request.headers["B"]) for request in keyed_api.requests] == [
        (API_KEY, SECOND.placeholder),
        (API_KEY, SECOND.value),
        *[(HELD, SECOND.placeholder)] * 2,
    ]
    assert "O=trustme" in gate.run("curl -v https://other.test")[1], "its own certificate is shown"


def test_a_redirect_takes_only_the_placeholder_to_another_host(gated, keyed_api):
    gated(allowed_hosts=("other.test",)).run(f"{CURL} --location-trusted https://api.test/away")
    assert (keyed_api.requests[1].path, keyed_api.requests[1].headers["Authorization"]) == (
        f"/me?key={HELD}",
        f"Bearer {HELD}",
    )


def test_plain_http_never_carries_the_key(bubblewrap_backend, open_sandbox, serve_http):
    port = serve_http(lambda request: (200, {}, request.headers["Authorization"][::-1].encode()))
    outside = Outside(
        resolver=lambda *_: [PUBLIC],
        dial=lambda *_: socket.create_connection(("127.0.0.1", port)),
        settings=PackageSettings(),
    )
    spec = {"network": "packages", "env": {"KEY": HELD}, "bound_secrets": (SECRET,), "allowed_hosts": ("api.test",)}
    sandbox = open_sandbox(type(bubblewrap_backend)(outside=outside), **spec)
    for url in ("http://api.test", "http://api.test:443"):
        assert sandbox.run(f"{CURL} {url}", timeout=30).stdout.head[::-1].decode() == f"Bearer {HELD}"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("https://api.test -H 'Host: other.test'", "names another host"),
        ("https://api.test --request-target https://other.test/", "names another host"),
        ("https://api.test -H 'Upgrade: websocket' -H 'Connection: Upgrade'", "WebSockets"),
        ("https://api.test -H 'Transfer-Encoding: chunked' -H 'Content-Length: 1' -d 1", "two ways"),
        ("https://misnamed.test", "Hostname mismatch"),
        ("https://eu.api.test", "neither a package source nor an allowed host"),
    ],
)
def test_a_request_that_cannot_be_carried_safely_fails_and_is_never_sent(gated, keyed_api, arguments, reason):
    gate = gated()
    assert gate.run(f"{CURL} {arguments}")[0] != 0
    assert reason in gate.connections[-1].reason
    assert keyed_api.requests == []


def test_a_host_that_this_machine_does_not_trust_gets_nothing_even_if_the_client_would(gated, keyed_api):
    gate = gated(trusts=False)
    assert gate.run(f"{CURL} --insecure https://api.test")[0] != 0
    assert (keyed_api.requests, "certificate was not accepted" in gate.connections[-1].reason) == ([], True)


@pytest.mark.parametrize("is_behind_a_proxy", [False, True])
def test_binding_opens_no_private_address(gated, keyed_api, proxy, is_behind_a_proxy):
    proxy.use(keyed_api.server_port, no_proxy="" if is_behind_a_proxy else ".test")
    gate = gated(secrets=(replace(SECRET, endpoints=(("private.test", 443),)),))
    gate.run(f"{CURL} https://private.test")
    assert [(each.outcome, each.reason) for each in gate.connections] == [("refused", "its address is not public")]


@pytest.mark.parametrize(("path", "reason"), [("unreadable", "compressed"), ("cut", "broke off")])
def test_an_answer_that_is_unreadable_or_cut_short_fails_the_client(gated, path, reason):
    gate = gated()
    code, output = gate.run(f"{CURL} https://api.test/{path}")
    assert code != 0 and API_KEY[::-1] not in output
    assert reason in gate.connections[-1].reason
