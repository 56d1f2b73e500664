"""What a block really holds. Labels are often missing or wrong, so its text and its lead-in count too."""

import re
from itertools import pairwise

from auditor.ecosystems import COMPILED, ECOSYSTEMS, KNOWN_PROGRAMS, analyze, ecosystem_of, install_in
from auditor.plan import transcripts
from auditor.plan.blocks import Block, shown_in
from auditor.shell import first_command

OTHER_LANGUAGES = frozenset(
    """ada astro c c# c++ cc clj clojure cobol coffee coffeescript cpp crystal cs csharp cuda cython d dart
    elisp elixir elm erl erlang ex exs f# fortran fsharp gdscript gleam groovy haskell hcl hs
    hy java jl julia kotlin kt lean lisp lua matlab mojo nim objc objective-c ocaml octave pascal perl
    php pl prolog purescript r racket raku rb rescript ruby scala scheme sol solidity svelte
    swift tcl terraform vb vbnet vue zig""".split()
).union(*(ecosystem.labels for ecosystem in COMPILED))
"""Labels of programs that we cannot run, as against data, markup and output. A compiled language's are
among them until its page adopts it."""
TREE_BRANCH = re.compile(r"^(?P<indent>[│ \xa0]*[├└]─+\s*)(?P<name>[\w.-]+)", re.M)

_INTERPRETED = [ecosystem for ecosystem in ECOSYSTEMS if ecosystem not in COMPILED]
_MEANINGS = {
    **dict.fromkeys(
        "shell sh bash zsh console shell-session sh-session shellsession terminal shell-script".split(),
        "shell",
    ),
    **dict.fromkeys(["powershell", "pwsh", "ps1", "ps", "ps1con", "bat", "batch", "cmd", "doscon"], "windows"),
    **dict.fromkeys(["text", "txt", "plain", "plaintext", "none", "default"], ""),
    **{label: language for each in _INTERPRETED for label, language in each.labels.items()},
    "json": "output",
}
_ANNOUNCES_OUTPUT = re.compile(
    r"\b(outputs?|prints?|printed|results?|produces?|yields?|displays?|(should|will|you'll) (see|get))\b[^.]{0,40}$",
    re.I,
)


def language_named(label: str) -> str:
    return _MEANINGS.get(label, label)


def is_known_language(label: str) -> bool:
    return label == "output" or label in _MEANINGS or label in OTHER_LANGUAGES


def recognize(blocks: list[Block]) -> None:
    lines = (transcripts.without_prompt(line.text) for block in blocks for line in block.lines)
    installs = (install_in(line) for line in lines if line.partition(" ")[0] in KNOWN_PROGRAMS)
    programs = KNOWN_PROGRAMS | {package for install in installs if install for package in install.packages}
    for block in blocks:
        block.language = block.language or _language_of(block, programs)


def attach_outputs(blocks: list[Block]) -> None:
    """Gives each block of output, announced as such, to the block before it."""
    for source, output in pairwise(blocks):
        is_announced = (len(output.before) == 1 and _is_announced(output)) or _is_captioned(output, source)
        if output.language == "output" and not output.path and is_announced:
            source.shown = shown_in(output.lines, apart=True)


def _language_of(block: Block, programs: frozenset[str]) -> str:
    label = language_named(block.code.language)
    first = next((line.text for line in block.lines if not transcripts.is_remark(line.text)), "")
    command = transcripts.without_prompt(first)
    if install_in(command):
        return "shell"
    if label == "windows" or transcripts.WINDOWS_PROMPT.match(first):
        return "windows"
    if label in ("", "shell"):
        return _language_of_plain_text(block, first, is_known=first_command(command).program in programs, label=label)
    if first.startswith("$ ") and not (ecosystem_of(label) and analyze(label, block.text).is_valid):
        return "shell"
    ecosystem = ecosystem_of(label)
    is_mislabelled = ecosystem and _is_announced(block) and not ecosystem.recognizes(block.text)
    return "output" if is_mislabelled and not _is_a_call(label, block) else label


def _language_of_plain_text(block: Block, first: str, *, is_known: bool, label: str) -> str:
    has_prompt = transcripts.has_prompt(first)
    if TREE_BRANCH.search(block.text) and not has_prompt:
        return "drawing"
    if is_known or (has_prompt and not first.startswith(">")):
        return "shell"
    candidates = [each for each in _INTERPRETED if each.recognizes(block.text)]
    importing = [each for each in candidates if analyze(each.name, block.text).imports]
    if ecosystem := next(iter(importing or ([] if label else candidates)), None):
        return ecosystem.name
    plausible = transcripts.looks_like_command(transcripts.without_prompt(first)) and not _is_announced(block)
    return "shell" if plausible and (label or has_prompt or " --" in first) else "output"


def _is_announced(block: Block) -> bool:
    return bool(_ANNOUNCES_OUTPUT.search(block.lead_in))


def _is_captioned(output: Block, source: Block) -> bool:
    """True if all that parts the two is a subheading such as "Output:"."""
    is_just_below = output.headings[:-1] == source.headings and not (source.after or output.before)
    caption = "".join(output.headings[len(source.headings) :]).rstrip(": ").rpartition(" ")[2]
    return is_just_below and caption.lower() in ("output", "result")


def _is_a_call(language: str, block: Block) -> bool:
    info = analyze(language, block.text)
    return info.is_valid and (bool(info.defined) or ");" in block.text or "console" in info.identifiers)
