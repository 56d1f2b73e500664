"""Parts of a page that a newcomer passes over."""

import re
from collections import defaultdict

from auditor.ecosystems import COMPILED, ecosystem_of, install_in
from auditor.page import Tab
from auditor.plan.blocks import SENTENCE_END, Block
from auditor.plan.transcripts import without_prompt
from auditor.reasons import Reason, why

_OTHER_SYSTEM = why(Reason.OTHER_SYSTEM, "operating system")
_SECTIONS = {
    why(Reason.CONTRIBUTORS): r"""
        .*\bcontribut.* | (local\ |for\ )?(develop(ment|ers?|ing)?|dev)(\ (setup|guide|install\w*|environment|notes))?
        | how\ to\ (build|release) | hacking | build(ing)?(\ (the\ )?(docs|documentation)|\ from\ source)?
        | releas(e|ing)(\ process)? | publishing | benchmarks? | lint(ing)? | maintainers?""",
    why(Reason.OTHER_VERSION): r"""
        change\ ?log | changes | (release\ |version\ )?history | release\ notes | what.s\ new.* | news | roadmap | todo
        | .*\b(migrating|migration\ guide|upgrading|breaking\ changes|deprecated|legacy)\b.*
        | v\d+\.\d+[\d.]*(\ .*)? | \d+\.\d+\.\d+(\ .*)?""",
    why(Reason.TROUBLESHOOTING): r"troubleshooting | known\ (issues|bugs) | uninstall\w*",
    why(Reason.OTHER_SYSTEM, "runtime"): r"""
        ((usage\ )?(in|with|for)\ (the\ )?)?(browsers?|cdn|deno|bun|react\ native)""",
    _OTHER_SYSTEM: r"(install\w*\ )?((on|for)\ )?(windows|mac\ ?os(\ x)?|os\ x)",
}
_ABOUT_TESTS = re.compile(r"(run(ning)? |how to )?(the )?(unit )?test(s|ing| suite)?", re.I)
_FOR_WINDOWS = re.compile(
    r"""(?!.*\b(linux|unix|mac\w*)\b)
        \W* (or,?\ )? (on|for|if\ you(\ are|'re)?\ (a|on|using|use))\ windows\b [^.]* [.:]? $""",
    re.I | re.X,
)
_WARNS_AGAINST = re.compile(
    r"""(?!.*\b(?:just|simply|but|instead,|instead:|if|unless)\b)
        (?: .*\b(?:no\ longer|don't|do\ not|never)\ (?:have|need)\ to\ (?:type|write|run|do)\b
          | \W*(?:don't|do\ not|never|avoid)\ (?:do|use|write|run|call|type)\w*\b
          | .*\binstead\ of(?:\ (?:this|doing|writing|typing))*:?$
          | \W*(?:wrong|bad|incorrect|❌)\W*$ | \W*❌ )""",
    re.I | re.X,
)
_OUR_TABS = frozenset(["pip", "npm", "linux", "unix", "bash"])
_OTHER_TABS = frozenset(
    "brew bun cmd conda deno docker homebrew macos pnpm poetry powershell ts typescript uv windows yarn".split()
)


def skip_sections(blocks: list[Block]) -> None:
    # A heading over everything is the page's subject, which the user asked for.
    asked_for = set.intersection(*(set(block.headings) for block in blocks)) if blocks else set()
    has_tests = any("test" in block.path or "spec" in block.path for block in blocks)
    with_code = {block.headings for block in blocks if ecosystem_of(block.language)}
    for block in blocks:
        for heading in (heading for heading in block.headings if heading not in asked_for):
            words = re.sub(r"^\W+|\W+$", "", heading)
            for reason, pattern in _SECTIONS.items():
                if re.fullmatch(pattern, words, re.I | re.X):
                    block.set_aside(reason)
            # Tests that the page has its reader write are a step. Otherwise they are the project's own.
            if _ABOUT_TESTS.fullmatch(words) and not has_tests and block.headings not in with_code:
                block.set_aside(why(Reason.CONTRIBUTORS))


def skip_other_tabs(blocks: list[Block]) -> None:
    """Takes the tab that is open at first, unless it is for a system or a tool that a sandbox is not."""
    groups: dict[tuple[str, int], list[Tab]] = defaultdict(list)
    for block in blocks:
        for tab in _tabs_around(block):
            groups[block.page, tab.group].append(tab)
    for block in blocks:
        for tab in _tabs_around(block):
            chosen = min(groups[block.page, tab.group], key=lambda each: (_is_foreign(each.label), not each.default))
            # Tabs that are labelled with files' names are all needed.
            if tab.label != chosen.label and tab.label != block.path:
                block.set_aside(why(Reason.OTHER_TAB, chosen.label))


def skip_asides(blocks: list[Block]) -> None:
    offers = ((block, install_in(without_prompt(block.text))) for block in blocks if block.language == "shell")
    installs = [block for block, install in offers if install and install.ecosystem not in COMPILED]
    only_way = installs[0] if installs and all(block.code.aside for block in installs) else None
    for block in blocks:
        if block.language == "windows" or (block.language == "shell" and _FOR_WINDOWS.match(block.lead_in)):
            block.set_aside(_OTHER_SYSTEM)
        elif block.code.aside and block is not only_way:
            block.set_aside(why(Reason.ASIDE))


def skip_counter_examples(blocks: list[Block]) -> None:
    for block in blocks:
        if _WARNS_AGAINST.match(SENTENCE_END.split(block.lead_in)[-1][-300:]):
            block.set_aside(why(Reason.COUNTER_EXAMPLE))


def _tabs_around(block: Block) -> list[Tab]:
    """Outermost first."""
    tabs, tab = [], block.code.tab
    while tab:
        tabs.append(tab)
        tab = tab.parent
    return tabs[::-1]


def _is_foreign(label: str) -> bool:
    words = set("".join(letter if letter.isalnum() else " " for letter in label.lower()).split())
    return bool(words & _OTHER_TABS) and (not words & _OUR_TABS or "uv" in words or "windows" in words)
