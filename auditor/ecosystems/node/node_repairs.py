"""Changes that may cure a Node error. Every name comes from the error, the page or what is installed."""

import json
import posixpath
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress

from auditor.ecosystems.close_matches import close_matches, marked_names
from auditor.ecosystems.node.javascript_source import analyze, is_module
from auditor.ecosystems.parsed_error import ErrorKind, ParsedError
from auditor.ecosystems.protocol import Example, Rename, Repair, Rewrite, SandboxQuery
from auditor.ecosystems.syntax_fixes import syntax_fixes

BUILT_IN_MODULES = frozenset(
    ["assert", "child_process", "events", "fs", "http", "https", "os", "path", "readline", "stream", "util", "zlib"]
)

_LIST_NAMES = """
const namesIn = (thing) => thing && thing !== Object.prototype && thing !== Function.prototype
  ? [...Object.getOwnPropertyNames(thing), ...namesIn(Object.getPrototypeOf(thing))] : [];
const modules = await Promise.all(JSON.parse(process.argv[1]).map((name) => import(name).catch(() => ({}))));
for (const module of [...modules, { String, Array, Object, Number, Map, Promise, JSON, Math, console }]) {
  for (const thing of [module, ...Object.values(module)].filter((thing) => Object(thing) === thing))
    for (const name of [...namesIn(thing), ...namesIn(thing.prototype)]) console.log(`\\nname: ${name}`);
}
process.exit(0);
"""
_FIND_EXPORT = """
for (const name of JSON.parse(process.argv[1]))
  if (process.argv[2] in await import(name).catch(() => ({}))) console.log(`\\nname: ${name}`);
process.exit(0);
"""


def find_import(name: str, example: Example, ask: SandboxQuery) -> str:
    """Finds one of Node's modules, a dependency of the project, or an export of what the page imports."""
    module = f"node:{name}" if name in BUILT_IN_MODULES and f"{name}." in example.statement else ""
    with suppress(ValueError, AttributeError):
        project = json.loads(ask("cat package.json", b""))
        if name in project.get("dependencies", {}) or name in project.get("devDependencies", {}):
            module = module or name
    bound = name
    if not module:
        imports = (each for source in [example.source, *example.earlier] for each in analyze(source).imports)
        modules = json.dumps(list(dict.fromkeys(each.module for each in imports if not each.is_local)))
        found = ask(shlex.join(["node", "--input-type=module", "-e", _FIND_EXPORT, modules, name]), b"")
        module, bound = next(iter(marked_names(found)), ""), f"{{ {name} }}"
    if not module:
        return ""
    uses_modules = any(map(is_module, [example.source, *example.earlier[-1:]]))
    return f'import {bound} from "{module}";' if uses_modules else f'const {bound} = require("{module}");'


def from_the_error(error: ParsedError, example: Example) -> Iterator[Repair]:
    if error.kind is ErrorKind.SYNTAX and not analyze(example.source).is_valid:
        yield from syntax_fixes(example, "//", lambda source: analyze(source).is_valid)
    if error.language == "typescript" and error.name:
        yield from (Rename(error.name, name, "the compiler offers it") for name in error.suggestions[:1])
    if error.kind is ErrorKind.MISSING_MEMBER and not error.owner:
        yield from _default_export(error.name, example)
    modules = [each.module for each in analyze(example.statement).imports if "/" in each.module]
    if error.kind is not ErrorKind.MISSING_MODULE or not modules:
        return
    module = modules[0]
    folder, name = posixpath.split(module)
    saved = [posixpath.basename(path) for path in example.files] if module.startswith(".") else []
    in_full = [file for file in saved if posixpath.splitext(file)[0] == name]
    if not module.startswith(".") and is_module(example.statement):
        in_full = [f"{name}.js", f"{name}/index.js"]
    why = "an ES module needs the file's full name" if in_full else "that is the file which the page wrote"
    yield from (Rename(module, f"{folder}/{file}", why, "path") for file in in_full or close_matches(name, saved))


def _default_export(name: str, example: Example) -> Iterator[Rewrite]:
    """A package that was compiled from an ES module keeps its function there."""
    imports = (each for source in [*example.earlier, example.source] for each in analyze(source).imports)
    if any(each.name == name and not each.member for each in imports):
        lines = enumerate(example.source.split("\n"), 1)
        call = re.compile(rf"(?<![\w.$]){re.escape(name)}(?=\()")
        calls = {
            number: call.sub(lambda found: f"{found[0]}.default", text) for number, text in lines if call.search(text)
        }
        yield Rewrite(calls, f"Call `{name}.default`: the package exports its function under that name.")


def by_looking(error: ParsedError, example: Example, ask: SandboxQuery) -> Iterator[Repair]:
    if error.kind is ErrorKind.MISSING_PROGRAM and ask(shlex.join(["ls", f"node_modules/.bin/{error.name}"]), b""):
        yield Rename(error.name, f"npx {error.name}", "a local install does not put it on the PATH", "program")
    kinds = (ErrorKind.MISSING_EXPORT, ErrorKind.MISSING_MEMBER, ErrorKind.MODULE_SYSTEM)
    if error.kind in kinds and error.name and error.name in example.statement:
        modules = {each.module for source in [*example.earlier, example.source] for each in analyze(source).imports}
        answer = ask(shlex.join(["node", "--input-type=module", "-e", _LIST_NAMES, json.dumps(sorted(modules))]), b"")
        for name in close_matches(error.name, marked_names(answer)):
            yield Rename(error.name, name, "it is the nearest name that the installed release has")
