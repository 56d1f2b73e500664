"""The real Go and Rust toolchains, pointed at a module proxy and a crate registry on loopback that want a login."""

import base64
import hashlib
import io
import json
import shutil
import tarfile
import zipfile
from functools import cache
from types import SimpleNamespace

import pytest

MODULE = "code.test/acme/widget"
GO_PASSWORD, CARGO_TOKEN = "proxy-password", "registry-token"

_WIDGET_GO = """package widget

import "strings"

type Greeter struct{ Name string }

func (g Greeter) Greet() string { return "Hello, " + g.Name }

func Shout(text string) string { return strings.ToUpper(text) + "!" }
"""
_TOOL_GO = 'package main\n\nimport "os"\n\nfunc main() { os.Stdout.WriteString(os.Args[1] + "!\\n") }\n'
_MODULES = {
    MODULE: ("1.16", {"widget.go": _WIDGET_GO, "cmd/shout/main.go": _TOOL_GO}),
    "code.test/acme/future": ("1.999", {"future.go": "package future\n\nfunc Now() int { return notYetBuiltIn }\n"}),
}
_WIDGET_RS = """pub struct Greeter { pub name: String }
impl Greeter {
    pub fn new(name: &str) -> Self { Greeter { name: name.into() } }
    pub fn greet(&self) -> String { format!("Hello, {}", self.name) }
    pub fn rename(&mut self, name: &str) { self.name = name.into() }
    #[cfg(feature = "quiet")]
    pub fn mumble(&self) -> String { self.name.to_lowercase() }
}
pub fn shout(text: &str) -> String { format!("{}!", text.to_uppercase()) }
#[cfg(feature = "quiet")]
pub fn whisper(text: &str) -> String { text.to_lowercase() }
"""
_TOOL_RS = 'fn main() { println!("{}!", std::env::args().nth(1).unwrap()) }\n'
_CRATES = {
    "widget": ("1.56", {"src/lib.rs": _WIDGET_RS}),
    "shout": ("1.56", {"src/main.rs": _TOOL_RS}),
    "future": ("1.999", {"src/lib.rs": "pub fn now() -> u8 { 0 }\n"}),
}


@cache
def module_proxy_files():
    files = {}
    for module, (go, sources) in _MODULES.items():
        manifest, info = f"module {module}\n\ngo {go}\n", json.dumps({"Version": "v1.2.0"})
        with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
            for name, text in {"go.mod": manifest, **sources}.items():
                archive.writestr(f"{module}@v1.2.0/{name}", text)
        texts = {"list": "v1.2.0\n", "v1.2.0.info": info, "v1.2.0.mod": manifest}
        files |= {f"/go/{module}/@v/{name}": text.encode() for name, text in texts.items()}
        files[f"/go/{module}/@v/v1.2.0.zip"] = data.getvalue()
    return files


@cache
def crate_registry_files():
    files = {}
    for name, (rust, sources) in _CRATES.items():
        manifest = f'[package]\nname = "{name}"\nversion = "1.2.0"\nedition = "2021"\nrust-version = "{rust}"\n'
        with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:gz") as archive:
            for path, text in {"Cargo.toml": f"{manifest}[features]\nquiet = []\n", **sources}.items():
                entry = tarfile.TarInfo(f"{name}-1.2.0/{path}")
                entry.size = len(text)
                archive.addfile(entry, io.BytesIO(text.encode()))
        release = {"name": name, "vers": "1.2.0", "deps": [], "features": {"quiet": []}, "rust_version": rust}
        release |= {"cksum": hashlib.sha256(data.getvalue()).hexdigest(), "yanked": False}
        files[f"/index/{name[:2]}/{name[2:4]}/{name}"] = json.dumps(release).encode()
        files[f"/crates/{name}/1.2.0/download"] = data.getvalue()
    return files


@pytest.fixture
def mirror_of_go_and_rust(serve_http, tmp_path, tmp_path_factory, monkeypatch):
    """Sets this machine's tools up as a company would. Set its `status` to have it answer every request so."""
    from tests.support.sandboxes import missing

    for program in ("go", "cargo", "cc"):
        if not shutil.which(program):
            missing(f"{program} is not installed")
    logins = {CARGO_TOKEN, "Basic " + base64.b64encode(f"me:{GO_PASSWORD}".encode()).decode()}

    def answer(request):
        settings = json.dumps({"dl": f"http://{host}/crates", "auth-required": True}).encode()
        body = {"/index/config.json": settings, **module_proxy_files(), **crate_registry_files()}.get(request.path)
        status = 401 if request.headers["Authorization"] not in logins else 200 if body else 404
        return mirror.status or status, {}, body if status == 200 else b""

    mirror, host = SimpleNamespace(status=0), f"127.0.0.1:{serve_http(answer)}"
    (cargo := tmp_path / "cargo").mkdir()
    (cargo / "config.toml").write_text(
        f'[source.crates-io]\nreplace-with = "company"\n[registries.company]\nindex = "sparse+http://{host}/index/"\n'
    )
    (cargo / "credentials.toml").write_text(f'[registries.company]\ntoken = "{CARGO_TOKEN}"\n')
    monkeypatch.setenv("CARGO_HOME", str(cargo))
    monkeypatch.setenv("GOPROXY", f"http://me:{GO_PASSWORD}@{host}/go,direct")
    monkeypatch.setenv("GOSUMDB", "off")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "settings"))
    return mirror
