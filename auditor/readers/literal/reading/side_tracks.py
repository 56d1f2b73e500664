"""Parts of a page that a newcomer passes over."""

import re

from auditor.page import Tab
from auditor.readers.literal.reading.installs import install_in
from auditor.readers.literal.reading.snippet import Snippet
from auditor.readers.literal.reading.transcripts import without_prompt
from auditor.reasons import Reason, why

_SECTIONS = {
    why(Reason.CONTRIBUTORS): r"""
        .*\bcontribut.* | (local\ |for\ )?(develop(ment|ers?|ing)|dev)(\ (setup|guide|install\w*|environment|notes))?
        | (run(ning)?\ )?(the\ )?(unit\ )?test(s|ing|\ suite) | how\ to\ (test|build|release) | hacking
        | build(ing)?(\ (the\ )?(docs|documentation)|\ from\ source)? | releas(e|ing)(\ process)? | publishing
        | benchmarks? | lint(ing)? | maintainers?""",
    why(Reason.OTHER_VERSION): r"""
        change\ ?log | changes | (release\ |version\ )?history | release\ notes | what.s\ new.* | news | roadmap | todo
        | .*\b(migrating|migration\ guide|upgrading|breaking\ changes|deprecated|legacy)\b.*
        | v?\d+\.\d+[\d.]*(\ .*)?""",
    why(Reason.TROUBLESHOOTING): r"troubleshooting | known\ (issues|bugs) | uninstall\w*",
    why(Reason.OTHER_SYSTEM, "runtime"): r"""
        ((usage\ )?(in|with|for)\ (the\ )?)?(browsers?|cdn|deno|bun|react\ native)""",
    why(Reason.OTHER_SYSTEM, "operating system"): r"""
        (install\w*\ )?((on|for)\ )?(windows|mac\ ?os(\ x)?|os\ x)""",
}
_FOR_WINDOWS = re.compile(
    r"""(?!.*\b(linux|unix|mac\w*)\b)
        \W* (or,?\ )? (on|for|if\ you(\ are|'re)?\ (a|on|using|use))\ windows\b [^.]* [.:]? $""",
    re.I | re.X,
)
_OUR_TABS = re.compile(r"\b(pip|npm|linux|unix|bash|javascript|js)\b", re.I)
_OTHER_TABS = re.compile(r"\b(windows|powershell|cmd|conda|yarn|pnpm|bun|deno|poetry|uv|docker|typescript|ts)\b", re.I)


def skip_sections(snippets: list[Snippet]) -> None:
    # A heading over everything is the page's subject, which the user asked for.
    asked_for = set.intersection(*(set(snippet.headings) for snippet in snippets)) if snippets else set()
    for snippet in snippets:
        for heading in snippet.headings:
            words = re.sub(r"^\W+|\W+$", "", heading)
            for reason, pattern in _SECTIONS.items():
                if heading not in asked_for and re.fullmatch(pattern, words, re.I | re.X):
                    snippet.set_aside(reason)


def skip_other_tabs(snippets: list[Snippet]) -> None:
    labels: dict[int, list[str]] = {}
    for snippet in snippets:
        for tab in _tabs_around(snippet):
            labels.setdefault(tab.group, []).append(tab.label)
    for snippet in snippets:
        for tab in _tabs_around(snippet):
            chosen = min(labels[tab.group], key=lambda label: (not _OUR_TABS.search(label), _is_foreign(label)))
            # Tabs that are labelled with files' names are all needed.
            if tab.label != chosen and not re.fullmatch(r"[\w/-]+\.[a-z]+", tab.label):
                snippet.set_aside(why(Reason.OTHER_TAB, chosen))


def skip_asides(snippets: list[Snippet]) -> None:
    installs = [snippet for snippet in snippets if install_in(without_prompt(snippet.text))]
    only_way = installs[:1] if all(snippet.code.aside for snippet in installs) else []
    for snippet in snippets:
        if snippet.language == "windows" or (snippet.language == "shell" and _FOR_WINDOWS.match(snippet.lead_in)):
            snippet.set_aside(why(Reason.OTHER_SYSTEM, "operating system"))
        elif snippet.code.aside and not snippet.path and snippet not in only_way:
            snippet.set_aside(why(Reason.ASIDE))


def _tabs_around(snippet: Snippet) -> list[Tab]:
    """Outermost first."""
    tabs, tab = [], snippet.code.tab
    while tab:
        tabs.append(tab)
        tab = tab.parent
    return tabs[::-1]


def _is_foreign(label: str) -> bool:
    return bool(_OTHER_TABS.search(label))
