"""Twoslash blocks, which hide the code that makes a TypeScript example whole."""

import re
from collections.abc import Mapping, Sequence

from auditor.docs.parsing.lines import Line

_DIRECTIVE = re.compile(r"\s*//\s*(?:@(?P<name>(?!ts-)\w+)(?::\s*(?P<value>.*?))?|---cut(?:-\w+)?---|\^[?|^].*)\s*")


def example_in(content: Sequence[Line], snippets: Mapping[str, Sequence[Line]]) -> list[Line]:
    """Returns the file that the reader is shown, with its hidden lines. `snippets` are what it may include."""
    example: list[Line] = []
    marks = []
    is_cut = False
    for line in content:
        directive = _DIRECTIVE.fullmatch(line.text)
        if not directive:
            example.append(line)
        elif directive["name"] == "include":
            example += example_in(snippets.get(directive["value"], ()), {})
        elif directive["name"] == "filename" and not is_cut:
            example = []
        elif directive["name"] in ("errors", "noErrors", "filename"):
            marks.append(line)
        is_cut |= "---cut" in line.text
    return [*marks, *example]
