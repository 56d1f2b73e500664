"""Builds the product's checkout in a sandbox, and has every installer there take it in place of the release.

Installers are pointed at a registry of ours, which lists only that build under the product's name, and sends every
other request on to the real registry. So the page's commands run as they are written, in any environment.
"""

import shlex
import socket
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from typing import NamedTuple
from urllib.parse import quote, unquote

from auditor.ecosystems.protocol import Ecosystem
from auditor.ecosystems.registry import Source
from auditor.errors import FileError, SetupError
from auditor.journey.run_events import CheckoutOffered, CommandRan
from auditor.sandbox.contract import Tunnelled
from auditor.workspace.recording import Workspace

_FOLDER = "/workspace/.sandbox/checkout"
_FILES = "/-/checkout/"


class Checkout(NamedTuple):
    ecosystem: Ecosystem
    files: bytes
    """A tar archive of the source, or of a package that is already built."""
    is_built: bool
    is_installed_by_the_page: bool


class CheckoutRegistry:
    def __init__(self, checkout: Checkout, workspace: Workspace, require: Callable[[CommandRan], None]) -> None:
        """Builds it, and points the sandbox's installers here. `require` raises if a command has failed."""
        registry, packager = checkout.ecosystem.registry, checkout.ecosystem.packager
        assert packager
        assert isinstance(workspace.sandbox, Tunnelled)
        self._packager, self._workspace = packager, workspace
        build = 'mv -- * "$out"' if checkout.is_built else packager.build_command
        # The source goes, so that an agent cannot learn from it what the docs leave out.
        script = f'out={_FOLDER}; mkdir -p "$out.source" "$out" && cd "$out.source" && tar -xm && ({build})'
        script += ' && rm -rf "$out.source"'
        require(workspace.run_aside(script, shown_as="build the checkout", actor="setup", stdin=checkout.files))

        public = shlex.join(registry.defaults_command(on_host=False))
        listed = workspace.look(f'echo "${{{packager.index_variable}:-$({public})}}"; ls {_FOLDER}') or ""
        address = f"http://127.0.0.1:{workspace.sandbox.offer('checkout', self._serve)}"
        try:
            upstream, name = listed.splitlines()
            self._upstream = upstream.split()[0].rstrip("/")
            self._archive = workspace.sandbox.read(f"{_FOLDER}/{name}")
            self.build = packager.read(self._archive, f"{address}{_FILES}{quote(name)}")
        except (ValueError, FileError) as error:
            raise SetupError(f"the checkout's build is not one package: {error}") from None
        variables = registry.variables([Source(registry.client, f"{address}/")])
        settings = (f"{name}={value}" for name, value in variables.items() if value.startswith(address))
        workspace.run(f"export {shlex.join(settings)}", actor="auditor")

    def as_event(self, sandbox: str) -> CheckoutOffered:
        name, version, fetched = self.build.name, self.build.version, self._workspace.has_fetched_checkout
        return CheckoutOffered(sandbox=sandbox, package=name, version=version, was_installed=fetched)

    def _serve(self, connection: socket.socket) -> None:
        answer = self._answer

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                status, headers, body = answer(self.path)
                self.send_response_only(status)
                for name, value in (headers | {"Content-Length": str(len(body))}).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")

            do_HEAD = do_GET  # noqa: N815

            def log_message(self, *_: object) -> None:
                pass

        with suppress(OSError, ValueError):
            Handler(connection, ("", 0), None)  # type: ignore[arg-type]

    def _answer(self, path: str) -> tuple[int, dict[str, str], bytes]:
        if path.startswith(_FILES):
            self._workspace.has_fetched_checkout = True
            return 200, {"Content-Type": "application/octet-stream"}, self._archive
        if self._packager.package_at(unquote(path)) == self.build.name:
            return 200, {"Content-Type": self.build.listing_type}, self.build.listing
        return 302, {"Location": self._upstream + path}, b""
