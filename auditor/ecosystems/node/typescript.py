"""Runs TypeScript with tsx, checks its types with the real compiler, and reads the compiler's errors."""

import re
import shlex

from auditor.ecosystems.node.node_tools import NPM_INSTALL
from auditor.ecosystems.parsed_error import ErrorKind, Frame, ParsedError, shortened
from auditor.ecosystems.tools import Tool

RUNNER = "run-typescript"

# A page seldom says which module system its project has, so each file is loaded as it is written: as an ES module.
_AS_MODULES = r"""
export async function resolve(specifier, context, next) {
  const found = await next(specifier, context);
  const [url] = found.url.split(/\?|%3F/);
  return url.endsWith(".ts") && !url.includes("/node_modules/") ? { ...found, url, format: "module" } : found;
}
"""
_LOADER = """
import "tsx";
import { register } from "node:module";
register("./modules.mjs", import.meta.url);
"""
_RUN = r"""#!/usr/bin/env bash
prefix=${0%/bin/*}
commonjs='\b(require\(|require\.main|module\.exports|__dirname|__filename)'
grep -qE "$commonjs" "$1" && exec "$prefix/node_modules/.bin/tsx" "$@"
exec node --import "$prefix/loader.mjs" "$@"
"""
_FILES = {"modules.mjs": _AS_MODULES, "loader.mjs": _LOADER, f"bin/{RUNNER}": _RUN}

# TypeScript 7 has no JavaScript API, with which the types are checked.
TOOL = Tool(
    "typescript",
    f'{NPM_INSTALL} tsx@4 typescript@6 "@types/node@$(node -p "parseInt(process.versions.node)")" && mkdir -p bin && '
    + " && ".join(f"printf %s {shlex.quote(text)} >{name}" for name, text in _FILES.items())
    + " && chmod +x bin/*",
    (RUNNER,),
)

_ERROR = re.compile(
    r"^(?P<file>\S.*?)[(:](?P<line>\d+)[,:]\d+\)?(?::| -) error (?P<text>TS(?P<code>\d+): .*(\n  +\S.*)*)", re.M
)
_QUOTED = re.compile(r"""'"?(.+?)"?'""")
_KINDS = {
    **dict.fromkeys([2305, 2614, 2724], ErrorKind.MISSING_EXPORT),
    **dict.fromkeys([2339, 2551], ErrorKind.MISSING_MEMBER),
    **dict.fromkeys([2353, 2561], ErrorKind.WRONG_KEYWORD),
    **dict.fromkeys([2322, 2345, 2554, 2555, 2739, 2740, 2741, 2769, 2820], ErrorKind.DOES_NOT_COMPILE),
}
"""The compiler's errors that say that code does not fit what it calls, as against how a project is set up."""
CODES_THAT_COUNT = sorted(_KINDS)


def parse_error(output: str) -> ParsedError | None:
    errors = list(_ERROR.finditer(output))
    if not errors:
        return None
    found = next((each for each in errors if int(each["code"]) in _KINDS), errors[0])
    kind, (said, _, offer) = _KINDS.get(int(found["code"]), ErrorKind.UNKNOWN), found["text"].partition("Did you mean")
    quoted = (
        [*_QUOTED.findall(said), "", ""] if kind not in (ErrorKind.DOES_NOT_COMPILE, ErrorKind.UNKNOWN) else ["", ""]
    )
    owner, name = quoted[:2] if kind is ErrorKind.MISSING_EXPORT else quoted[1::-1]
    return ParsedError(
        kind,
        shortened(found["text"].splitlines()),
        f"TS{found['code']}",
        name=name,
        owner=owner,
        frames=(Frame(found["file"], int(found["line"])),),
        suggestions=tuple(filter(str.isidentifier, _QUOTED.findall(offer))),
        language="typescript",
    )
