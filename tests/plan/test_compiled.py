"""How pages about Go and Rust are read."""

import pytest

from auditor.plan import ecosystem_for
from tests.support.replays import fence, plan_of

GET = fence("go get code.test/acme/widget", "sh")
GO = fence('package main\n\nimport "code.test/acme/widget"\n\nfunc main() {\n\twidget.Shout("hi")\n}', "go")
DEPENDENCY = fence('[dependencies]\nwidget = "1"', "toml")
RUST = fence('fn main() {\n    widget::shout("hi");\n}', "rust")
START_GO, START_RUST = "test -f go.mod", "test -f Cargo.toml"


def told(*parts):
    """What is run or saved, and for a skipped step its reason."""
    return [
        step.skip.reason if step.skip else f"write {step.path}" if step.kind == "file" else step.text.split(" ||")[0]
        for step in plan_of("".join(parts)).steps
    ]


def test_a_readme_gets_the_project_and_the_run_that_it_takes_for_granted():
    assert told(GET, GO) == [
        START_GO,
        "go get code.test/acme/widget",
        "write _examples/example_5.go",
        "go run -mod=mod ./_examples/example_5.go",
    ]
    assert told(RUST, "## Install\n\n", DEPENDENCY) == [
        START_RUST,
        "write Cargo.toml",
        "cargo fetch",
        "write examples/example_1.rs",
        "cargo run --quiet --example example_1",
    ]


@pytest.mark.parametrize(
    ("start", "program", "run", "path"),
    [
        ("go mod init hello", GO, "go run .", "main.go"),
        ("go mod init hello", GO, "go run -race hello.go a.txt", "hello.go"),
        ("go mod init hello", GO, "go run ./cmd/hello", "cmd/hello/main.go"),
        ("cargo init", RUST, "cargo run -- --name x", "src/main.rs"),
        ("cargo init", RUST, "cargo run --bin other", "src/bin/other.rs"),
    ],
)
def test_a_program_with_no_name_is_the_file_that_the_next_command_builds(start, program, run, path):
    assert told(fence(start, "sh"), program, fence(run, "sh")) == [start, f"write {path}", run]


def test_the_reader_goes_into_the_new_project_unless_its_own_block_forgets_to():
    making = fence("cargo new hello", "sh")
    assert told(fence("cargo add widget", "sh"), making, "In `hello/src/main.rs`:\n\n", RUST) == [
        "cargo new hello",
        "cd hello",
        "cargo add widget",
        "write src/main.rs",
        "cargo run --quiet",
    ]
    assert told(fence("cargo new hello\ncargo add widget", "sh")) == ["cargo new hello", "cargo add widget"]


@pytest.mark.parametrize(
    ("block", "outcome"),
    [
        (fence("widget::shout(a);", "rust,no_run"), "cargo build --quiet --example example_6"),
        (fence("# use widget::shout;\nshout(a)", ""), "cargo run --quiet --example example_6"),
        (fence("widget::shout(a);", "rust ignore"), "fragment"),
        (fence("widget::shout(a);", "rust,compile_fail"), "counter_example"),
        (fence("widget::fetch().await;", "rust"), "fragment"),
        (fence("fn main() {\n    widget::shout(...);\n}", "rust"), "fragment"),
        (fence("let a = b.c();", "rust"), "fragment"),
        (fence('[dependencies]\nother = "x.y"', "toml"), "placeholder"),
        (fence('[dependencies]\nwidget = { version = "1", default-features = false }', "toml"), "alternative"),
        (fence("cargo run --example demo", "sh"), "from_source"),
        (fence("rustup target add wasm32", "sh"), "needs_tool"),
        (fence("go get github.com/username/project", "sh"), "alternative"),
    ],
)
def test_what_becomes_of_a_block_under_a_dependency(block, outcome):
    assert told(DEPENDENCY, block, "## More\n\n", RUST)[-3] == outcome


def test_a_module_that_stands_for_any_is_never_fetched():
    assert told(fence("go get github.com/username/project", "sh"), GO)[0] == "placeholder"


def test_a_fragment_keeps_a_page_from_passing_unless_it_is_part_of_a_whole_program():
    def main_path(fragment):
        steps = plan_of(GET + fence(fragment, "go") + GO).steps
        return [step.skip.reason for step in steps if step.main_path and step.skip]

    assert main_path('widget.Whisper("hi")') == ["fragment"]
    assert main_path('widget.Shout("hi")') == main_path("type Speaker interface{}") == []


def test_a_run_is_in_doubt_after_a_fragment_that_may_belong_in_its_file():
    page = fence("cargo init", "sh") + RUST + fence("let loud = true;", "rust") + fence("cargo run", "sh")
    assert plan_of(page).steps[-1].guess == "unmade_change"


@pytest.mark.parametrize(
    "aside",
    [GET + GO, DEPENDENCY + RUST, fence("cargo install widget\ncargo run", "sh"), "Or run `cargo add widget`.\n\n"],
)
@pytest.mark.parametrize(
    ("page", "runtime"),
    [
        (fence("pip install widget", "sh") + fence("import widget", "python"), "python"),
        (fence("npm install widget", "sh") + fence("widget shout", "sh"), "node"),
        (fence("import widget\nwidget.shout()", "python") + fence("import os\nos.getcwd()", "python"), "python"),
    ],
)
def test_a_page_about_another_language_runs_none_of_it(page, runtime, aside):
    alone, plan = plan_of(page), plan_of(f"{page}## From other languages\n\n{aside}")
    assert ecosystem_for(plan).runtime == runtime
    assert [step for step in plan.steps if not step.skip] == list(alone.steps)
