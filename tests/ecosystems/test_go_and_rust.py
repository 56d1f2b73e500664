"""Whole checks, with the real toolchains and a mirror of our own."""

import pytest

from auditor.ecosystems import parse_error
from auditor.ecosystems.go.module_proxy import ModuleProxy
from auditor.ecosystems.parsed_error import ErrorKind
from auditor.sandbox.package_settings import read_package_settings
from tests.support.audits import run, write
from tests.support.replays import fence, line_of
from tests.support.toolchains import CARGO_TOKEN, GO_PASSWORD, MODULE

GET = fence(f"go get {MODULE}", "sh")
DEPENDENCY = fence('[dependencies]\nwidget = "1.2"', "toml")


def go(body, module=MODULE):
    return fence(f'package main\n\nimport "{module}"\n\nfunc main() {{\n\t{body}\n}}', "go")


def rust(body):
    return fence(f"fn main() {{\n    {body}\n}}", "rust")


@pytest.fixture
def check(mend, mirror_of_go_and_rust):
    return lambda *parts, **runtime: mend("".join(parts), network="packages", env={}, **runtime)


def outcomes(result):
    return [step.outcome for step in result.card.steps]


def test_a_go_tutorial_passes_and_the_mirrors_login_stays_outside(check):
    result = check(
        fence(f"mkdir hello && cd hello\ngo mod init example.com/hello\ngo get {MODULE}", "sh"),
        go('println(widget.Shout("hi"))'),
        fence("$ go run .\ngo: downloading something v1.0.0\nHI!", "console"),
        fence(f"$ go install {MODULE}/cmd/shout@latest\n$ shout ho\nho!\n$ env", "console"),
    )
    assert (result.card.verdict, outcomes(result)) == ("passed", ["passed"] * 8)
    seen = next(event.stdout for event in result.events if event.type == "command_ran" and event.command == "env")
    assert "GOPROXY=http://source-" in seen and GO_PASSWORD not in seen and "me:" not in seen


def test_a_wrong_name_in_a_go_readme_is_proven_and_patched_and_a_fragment_is_not(check):
    snippet = fence(f'import "{MODULE}"\n\nfunc main() {{\n\twidget.Shout(yours)\n}}', "go")
    result = check(GET, go('println(widget.Shuot("hi"))'), snippet, fence("widget.Nope()", "go"))
    assert result.proven == ['println(widget.Shuot("hi"))'] and len(result.card.findings) == 1
    assert result.changes[1] == '+\tprintln(widget.Shout("hi"))'
    assert outcomes(result) == ["passed", "failed", "not_tested", "not_tested"]


def test_a_rust_tutorial_and_its_doctests_pass(check):
    result = check(
        fence("cargo new hello\ncd hello\ncargo add widget", "sh"),
        rust('println!("{}", widget::shout("hi"));'),
        fence("$ cargo run\n   Compiling hello v0.1.0 (/hello)\n     Running `target/debug/hello`\nHI!", "console"),
        fence('[dependencies]\nwidget = { version = "1", features = ["quiet"] }', "toml"),
        fence('# use widget::whisper;\nlet one: u8 = "1".parse()?;\nassert_eq!(whisper("A"), "a");', "rust"),
        fence('assert_eq!(widget::shout("a"), "b");', "rust,should_panic"),
        fence('widget::shout("a");\npanic!();', "rust,no_run"),
        fence("widget::shout(yours);", "rust"),
        rust("let args: Vec<String> = std::env::args().collect();\n    widget::shout(&args[1]);"),
    )
    assert (result.card.verdict, outcomes(result)) == ("passed", [*["passed"] * 9, "not_tested", "not_tested"])


def test_the_compilers_own_suggestion_mends_a_rust_readme(check):
    quiet = "## Quiet\n\nWith the `quiet` feature:\n\n" + rust('widget::Greeter::new("a").mumble();')
    result = check(DEPENDENCY, rust('let g = widget::Greeter::new("a");\n    g.rename("b");'), quiet)
    assert result.proven == ['g.rename("b");'] and outcomes(result) == ["passed", "failed", "not_tested"]
    assert result.changes[1] == '+    let mut g = widget::Greeter::new("a");'


def test_a_version_that_is_not_published_is_traced_to_its_line_of_the_manifest(check):
    page = fence('[dependencies]\n# The latest.\nwidget = "2.0"', "toml")
    result = check(page, rust('widget::shout("a");'))
    assert [(each.line, each.proven) for each in result.card.findings] == [(line_of("2.0", page), True)]
    assert result.changes[1] == '+widget = "1.2.0"'


@pytest.mark.parametrize(
    ("page", "status", "words"),
    [
        (fence("go get code.test/acme/future", "sh") + go("future.Now()", "code.test/acme/future"), 0, "version of Go"),
        (fence('[dependencies]\nfuture = "1"', "toml") + rust("future::now();"), 0, "version of Rust"),
        (GET + go('widget.Shout("a")'), 503, "registry could not be reached"),
        (DEPENDENCY + rust('widget::shout("a");'), 403, "registry could not be reached"),
    ],
    ids=["old go", "old rust", "proxy down", "registry refuses"],
)
def test_the_environment_is_never_the_pages_fault(check, mirror_of_go_and_rust, page, status, words):
    mirror_of_go_and_rust.status = status
    card = check(page).card
    assert card.verdict == "not_verified" and words in card.invalid_reason
    assert {finding.blame for finding in card.findings} == {"environment"}


def test_an_agent_that_runs_a_fragment_in_its_own_program_has_tested_it(mend_by_agent, mirror_of_go_and_rust):
    fragment = 'println(widget.Shout("hi"))'
    calls = [run(f"go mod init app && go get {MODULE}"), write("main.go", go(fragment)[6:-5]), run("go run .")]
    card = mend_by_agent(GET + fence(fragment, "go"), *calls, network="packages", env={}).card
    assert (card.verdict, card.steps[-1].tested_by) == ("passed", "reader")


def test_an_image_without_the_toolchain_is_the_environment(check, docker_backend):
    card = check(GET, go('widget.Shout("a")'), sandbox_backend="docker").card
    assert card.verdict == "not_verified" and "has no `go`" in card.invalid_reason


def test_only_a_page_in_the_language_gets_its_registry(mirror_of_go_and_rust, tmp_path_factory):
    assert {source.client for source in read_package_settings("python").sources} <= {"pip", "npm"}
    assert GO_PASSWORD in read_package_settings("go").credentials
    assert CARGO_TOKEN in read_package_settings("cargo").credentials
    cached = "".join(file.read_text() for file in (tmp_path_factory.getbasetemp() / "settings").rglob("*.json"))
    assert "company" in cached and GO_PASSWORD not in cached and CARGO_TOKEN not in cached


@pytest.mark.parametrize(
    ("database", "address"), [("sum.test+key", "https://sum.test/"), ("sum.test https://a.test/", "https://a.test/")]
)
def test_the_checksum_database_is_a_source_and_stays_as_it_was_named(database, address):
    registry, settings = ModuleProxy(), {"GOPROXY": "one.test|https://two.test/go,direct", "GONOPROXY": "own.test"}
    sources = registry.sources(settings | {"GOSUMDB": database}, on_host=True)
    assert [source.url for source in sources] == ["https://one.test/", "https://two.test/go/", address]
    proxies = {"GOPROXY": "https://one.test/,https://two.test/go/"}
    assert registry.variables(sources) == settings | proxies | {"GOSUMDB": database, "GONOSUMDB": ""}


@pytest.mark.parametrize(
    ("output", "kind"),
    [
        ("go: a.test/b/c@v2.0.0 requires go >= 1.99 (running go 1.24.0; GOTOOLCHAIN=local)", ErrorKind.OTHER_RUNTIME),
        ("# example\n./main.go:9:20: cannot range over 10 (untyped int constant)", ErrorKind.OTHER_RUNTIME),
        ("a.test/b/c imports\n\tslices: package slices is not in GOROOT (/go/src/slices)", ErrorKind.OTHER_RUNTIME),
        ("/go/pkg/mod/a.test/b/c@v1.0.0/c.go:3:9: undefined: atomic.Next", ErrorKind.OTHER_RUNTIME),
        ("go: a.test/b/c@v1.0.0: verifying module: reading http://sum.test/lookup: 404", ErrorKind.REGISTRY_DOWN),
        ("2027/01/01 10:00:00 dial tcp 127.0.0.1:6379: connect: refused\nexit status 1", ErrorKind.NO_SERVICE),
        ("error[E0658]: use of unstable library feature `a`\n --> src/main.rs:2:5", ErrorKind.OTHER_RUNTIME),
        ("error: failed to run custom build command for `a-sys v1.0.0`", ErrorKind.LACKS_FACILITY),
        ("error: linker `cc` not found", ErrorKind.LACKS_FACILITY),
        ("error: could not find `config` in this folder", ErrorKind.UNKNOWN),
        ("warning: unused variable: `a`\n --> src/main.rs:2:9", ErrorKind.UNKNOWN),
    ],
)
def test_errors_that_are_not_about_the_pages_code(output, kind):
    assert parse_error(output).kind is kind
