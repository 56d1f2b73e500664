"""TypeScript is run, and its whole examples are given to the real compiler."""

import pytest

from auditor.verdict import judge
from tests.support.replays import block, fence, line_of, plan_of

TYPED = """\
import { basename, ParsedPath, parse } from "node:path";

enum Size { Small = 1 }
const parsed: ParsedPath = parse("/a/b.txt");"""


def test_blocks_share_state_and_saved_files_run_as_modules(follow):
    page = (
        fence("npm install semver@7.6.3", "sh")
        + fence(TYPED, "ts")
        + fence('import { valid } from "semver";\n\nvalid(`${Size.Small}.0.0`); // => "1.0.0"', "ts")
        + fence("basename(parsed.base as string); // => 'b.txt'", "ts")
        + block("ts", "export const twice = await Promise.resolve(<T>(item: T) => [item, item]);", "twice.ts")
        + block("ts", 'import { twice } from "./twice";\n\nconsole.log(await twice(1));', "main.ts")
    )
    card = judge(follow(page, network="packages"))
    assert (card.verdict, {step.outcome for step in card.steps}) == ("passed", {"passed"})


def test_faults_that_running_and_compiling_find_are_each_proven_once_at_their_lines(follow):
    page = (
        fence('import { tidy } from "node:path";\n\ntidy("a//b" as string); // => "a/b"', "ts")
        + "# Folders\n\n"
        + fence('import { format } from "node:path";\n\nformat({ nam: "a" });', "ts")
    )
    card = judge(follow(page, network="packages"))
    lines = [(True, line_of("{ tidy }", page)), (True, line_of("nam:", page))]
    assert [(each.proven, each.line) for each in card.findings] == lines
    assert card.findings[1].fix_verified


def checks(page):
    return [step.line for step in plan_of(page).steps if step.checks_types]


@pytest.mark.parametrize(
    "page",
    [
        fence("const size: number = acme.size();", "ts"),
        fence('import acme from "acme";\nacme(settings);', "ts"),
        fence('import acme from "acme";\nacme({\n  // ...\n});', "ts"),
        fence('import acme from "acme";\nacme(1); // Error: it takes a string', "ts"),
        fence('// @noErrors\nimport acme from "acme";\nacme(1);', "ts twoslash"),
        "This is wrong:\n\n" + fence('import acme from "acme";\nacme(1);', "ts"),
        fence('import acme from "acme";\nacme.own();', "ts") + fence('declare module "acme" {}', "ts"),
        fence('import acme from "acme";\nacme(1);', "js"),
    ],
)
def test_types_count_only_in_a_whole_example_that_is_not_marked_as_wrong(page):
    assert checks(page) == []
    assert checks(fence('import acme from "acme";\nacme(1);', "ts")) == [2]


def test_a_twoslash_block_is_its_last_file_with_the_hidden_lines():
    page = fence("const size = 1;", "twoslash include size") + fence(
        "// @filename: other.ts\nexport {};\n// @filename: main.ts\n// @include: size\n// ---cut---\nlog(size);\n// ^?",
        "ts twoslash",
    )
    [step] = plan_of(page).steps
    assert (step.text, step.lines) == ("const size = 1;\nlog(size);", (2, 11))


@pytest.mark.parametrize(
    ("sentence", "installs"),
    [
        ("Start by installing the `@acme/a` and `@acme/b` packages.", ["npm install @acme/a"]),
        ("You could install `@acme/a` too.", []),
        ("Install `acme-tools` first.", []),
    ],
)
def test_a_package_that_a_sentence_says_to_install_is_installed_if_the_code_imports_it(sentence, installs):
    steps = plan_of(f"{sentence}\n\n" + fence('import a from "@acme/a/core";\na();', "ts")).steps
    assert [step.text for step in steps if step.packages] == installs
