"""Docs sites on loopback: previews over plain HTTP, and "public" HTTPS sites that no packet leaves the machine for."""

import datetime
import mimetypes
import ssl
import threading
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import pytest

# Handed to the guard as a site's address. Never connected to: the transport below goes to loopback instead.
PUBLIC_ADDRESS = "93.184.216.34"


class Site:
    """`pages` maps a path to its body, or to a function that answers the request itself."""

    def __init__(self, pages, *, host="127.0.0.1", tls=None):
        self.pages = dict(pages)
        self.requests = []
        self.closing = threading.Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"https://{host}" if tls else f"http://{host}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01], daemon=True).start()

    def add_folder(self, folder):
        for path in folder.rglob("*"):
            if path.is_file():
                self.pages[f"/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
        return self

    def close(self):
        self.closing.set()
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, path = self.server.site, unquote(urlsplit(self.path).path)
        site.requests.append(path)
        page = site.pages.get(path, site.pages.get(f"{path}index.html"))
        with suppress(OSError):  # The client hangs up on purpose in tests of its limits.
            if callable(page):
                page(self)
            elif page is None:
                self.answer("Not found", status=404)
            else:
                self.answer(page, media_type=_media_type(path))

    def answer(self, body="", *, status=200, media_type="text/html", headers=None):
        content = body.encode() if isinstance(body, str) else body
        self.send_response(status)
        for name, value in {"Content-Type": media_type, "Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def _media_type(path):
    return "text/markdown" if path.endswith(".md") else mimetypes.guess_type(path)[0] or "text/html"


def answer(body="", **how):
    return lambda request: request.answer(body, **how)


def redirect(location):
    return answer(status=302, headers={"Location": location})


class Internet:
    """Give `resolver` and `transport` to `open_docs`. TLS is real, under a CA that is made up on the spot."""

    def __init__(self, folder, stack):
        self.sites = {}
        self.addresses = {}
        self.connections = []
        self._folder, self._stack = folder, stack
        self._authority = _certificate("Test CA")

    def serve(self, host, pages, *, certified_as=None):
        from cryptography.hazmat.primitives import serialization as forms

        certificate, key = _certificate(certified_as or host, self._authority)
        chain = self._folder / f"{host}.pem"
        secret = key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())
        chain.write_bytes(secret + certificate.public_bytes(forms.Encoding.PEM))
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(chain)
        self.sites[host] = Site(pages, host=host, tls=tls)
        self.addresses[host] = [PUBLIC_ADDRESS]
        self._stack.callback(self.sites[host].close)
        return self.sites[host]

    def resolver(self, host, port):
        if host not in self.addresses:
            raise OSError("Name or service not known")
        return self.addresses[host]

    @property
    def ca_file(self):
        from cryptography.hazmat.primitives.serialization import Encoding

        file = self._folder / "ca.pem"
        file.write_bytes(self._authority[0].public_bytes(Encoding.PEM))
        return file

    def transport(self):
        import httpx
        from cryptography.hazmat.primitives.serialization import Encoding

        internet = self

        class ToLoopback(httpx.HTTPTransport):
            def handle_request(self, request):
                internet.connections.append(request.url.host)
                site = internet.sites[request.extensions["sni_hostname"]]
                request.url = request.url.copy_with(host="127.0.0.1", port=site.port)
                return super().handle_request(request)

        return ToLoopback(verify=ssl.create_default_context(cadata=self._authority[0].public_bytes(Encoding.DER)))


def _certificate(name, authority=None):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes
    from cryptography.hazmat.primitives.asymmetric import ec

    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    issuer, signer = (authority[0].subject, authority[1]) if authority else (subject, key)
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    draft = x509.CertificateBuilder(
        issuer, subject, key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    # Python 3.13 verifies strictly, and then asks for all of these.
    draft = draft.add_extension(x509.BasicConstraints(ca=not authority, path_length=None), critical=True)
    draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
    draft = draft.add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    if authority:
        draft = draft.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    else:
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, False, False, False)
        draft = draft.add_extension(signs_certificates, critical=True)
    return draft.sign(signer, hashes.SHA256()), key


@pytest.fixture
def preview():
    """Starts a site on 127.0.0.1, as `mkdocs serve` does."""
    with ExitStack() as stack:

        def serve(pages=()):
            site = Site(pages)
            stack.callback(site.close)
            return site

        yield serve


@pytest.fixture
def internet(tmp_path_factory):
    with ExitStack() as stack:
        yield Internet(tmp_path_factory.mktemp("certificates"), stack)


@pytest.fixture
def browse(tmp_path):
    """Opens a browser on a URL, or on a path under tmp_path. Pass `internet` to reach its sites."""
    from auditor.config.tables import Audit
    from auditor.docs import open_docs

    with ExitStack() as stack:

        def open_browser(docs_url, internet=None, shared=None, **target):
            audit = Audit.model_validate({"target": {"name": "Docs", "docs_url": str(docs_url), **target}})
            wiring = {"resolver": internet.resolver, "transport": internet.transport} if internet else {}
            browser = open_docs(audit, tmp_path, shared=shared, **wiring)
            stack.callback(browser.close)
            return browser

        yield open_browser
