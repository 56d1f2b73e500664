"""Changes that may cure a Rust error. Nearly all are the compiler's own."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from auditor.ecosystems.close_matches import close_matches
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Rename, Repair, Rewrite, SandboxQuery
from auditor.ecosystems.rust.rust_source import analyze
from auditor.ecosystems.syntax_fixes import syntax_fixes

_DIAGNOSTICS = """cargo build --quiet --bins --examples --keep-going --message-format json 2>/dev/null |
    grep '"level":"error"' | tail -n 12; true"""
_PUBLIC_NAMES = r"""cat $(find "$CARGO_HOME"/registry/src/*/{%s}-[0-9]*/src -name '*.rs' 2>/dev/null) </dev/null |
    sed -nE 's/^ *pub ((const|async|unsafe) )*(fn |struct |enum |trait |type |mod |const )?(\w+).*/\4/p' | sort -u"""
_MAX_SUGGESTIONS = 3


def find_import(example: Example, ask: SandboxQuery) -> str:
    """Only where the compiler knows of one place that the name can come from."""
    offers = {span["suggested_replacement"].strip() for _, spans in _suggestions(example, ask) for span in spans}
    imports = [offer for offer in offers if offer.startswith("use ")]
    return imports[0] if len(imports) == 1 else ""


def from_the_error(error: ParsedError, example: Example) -> Iterator[Repair]:
    if error.kind is ErrorKind.SYNTAX:
        yield from syntax_fixes(example, "//", lambda source: analyze(source).is_valid, ";)]},")
    elif error.kind is ErrorKind.NO_RELEASE and (pin := error.name.partition("@")[2]):
        yield from (Rename(pin, latest, "it is the latest release", "module") for latest in error.suggestions[-1:])
    elif error.kind is ErrorKind.MISSING_MODULE:
        for crate in close_matches(error.name, {name.replace("-", "_") for name in example.packages}):
            yield Rename(error.name, crate, "that is the crate which the page adds")
    elif error.name:
        yield from (Rename(error.name, name, "the compiler offers it") for name in error.suggestions)


def by_looking(error: ParsedError, example: Example, ask: SandboxQuery) -> Iterator[Repair]:
    if not error.is_in_the_text:
        return
    for message, spans in list(_suggestions(example, ask))[:_MAX_SUGGESTIONS]:
        if lines := _rewritten(example, spans):
            was, now = (set(re.findall(r"\w+", text)) for text in (example.source, " ".join(lines.values())))
            if error.name and error.name not in now and len(now - was) == 1:
                yield Rename(error.name, (now - was).pop(), "the compiler offers it")
            else:
                yield Rewrite(lines, f"Do as the compiler suggests: {message}.")
    if error.names_a_symbol and example.packages:
        crates = ",".join(re.sub(r"\W", "?", name) for name in [*example.packages, "_"])
        for name in close_matches(error.name, ask(_PUBLIC_NAMES % crates, b"").split()):
            yield Rename(error.name, name, "it is the nearest name that the installed release has")


def _suggestions(example: Example, ask: SandboxQuery) -> Iterator[tuple[str, list[dict[str, Any]]]]:
    """Yields the compiler's help for the failing statement. The page's own build script could print anything."""
    for line in ask(_DIAGNOSTICS, b"").splitlines():
        with suppress(ValueError, LookupError, TypeError):
            error = json.loads(line)["message"]
            quoted = [text["text"].strip() for span in error["spans"] for text in span["text"][:1]]
            for child in error["children"] if any(text and text in example.statement for text in quoted) else ():
                spans = [span for span in child["spans"] if isinstance(span["suggested_replacement"], str)]
                if spans and spans[0]["suggestion_applicability"] != "HasPlaceholders":
                    yield child["message"], spans


def _rewritten(example: Example, spans: list[dict[str, Any]]) -> dict[int, str]:
    """The saved file has other line numbers than the page's block, so lines are found by their text."""
    lines, changed = example.source.split("\n"), dict[int, str]()
    # Spans at one place are alternatives. From the right, so that no column moves.
    for span in sorted(
        {each["byte_start"]: each for each in reversed(spans)}.values(), key=lambda each: -each["byte_start"]
    ):
        old = span["text"][0]["text"] if len(span["text"]) == 1 and "\n" not in span["suggested_replacement"] else ""
        holding = [number for number, text in enumerate(lines, 1) if old.strip() and text == old]
        if not holding:
            return {}
        at = min(holding, key=lambda number: abs(number - example.line))
        text = changed.get(at, old)
        changed[at] = text[: span["column_start"] - 1] + span["suggested_replacement"] + text[span["column_end"] - 1 :]
    return changed
