"""Reads the files in which site generators list their pages. Each entry is a path, with or without its suffix."""

import json
import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from tree_sitter import Node

from auditor.docs import page_limits
from auditor.docs.confinement import is_file
from auditor.ecosystems.node.javascript_source import parse_tree

ALL_BELOW = "/**"
"""Ends an entry that stands for every page of a folder."""
_MAX_VALUES = 100_000
_SCRIPTS = (".js", ".ts", ".mjs", ".mts", ".cjs")
_TOCTREE = re.compile(
    r"^(?P<indent> *)\.\. toctree::.*\n(?P<rst>(?:(?P=indent)[ \t]+\S.*\n|[ \t]*\n)*)"
    r"|^ *(?P<fence>```+|:::+)\{toctree\}.*\n(?P<myst>(?:(?! *(?P=fence)).*\n)*)",
    re.MULTILINE,
)


class Contents(NamedTuple):
    file: Path
    entries: list[str]
    root: Path | None
    """The folder that the entries start from. None where only running the generator's config would tell."""


def contents_in(folder: Path) -> Iterator[Contents]:
    """Yields the navigation that the files directly in this folder define. One that cannot be read is passed over."""
    for pattern, read in _READERS.items():
        for file in sorted(folder.glob(pattern)):
            with suppress(ValueError, RecursionError, yaml.YAMLError):
                yield read(file, text_of(file))


def toctree_entries(source: str) -> list[str]:
    """Returns the documents that a Sphinx page lists, in reST or MyST. One may be a glob."""
    bodies = (found["rst"] or found["myst"] or "" for found in _TOCTREE.finditer(source.replace("\r", "") + "\n"))
    lines = (line.strip() for body in bodies for line in body.splitlines())
    return [line.removesuffix(">").rpartition("<")[2] for line in lines if line and not line.startswith(":")]


def text_of(file: Path) -> str:
    """Returns "" for what is no ordinary text file."""
    with suppress(OSError, UnicodeDecodeError):
        if is_file(file) and file.stat().st_size <= page_limits.PAGE_BYTES:
            return file.read_text(encoding="utf-8-sig")
    return ""


def _mkdocs(file: Path, text: str) -> Contents:
    config = _yaml(text)
    config = config if isinstance(config, dict) else {}
    # With no `nav`, MkDocs lists every page by its name.
    entries = [value for _, value in _values(config["nav"])] if "nav" in config else [ALL_BELOW]
    return Contents(file, entries, file.parent / str(config.get("docs_dir", "docs")))


def _hugging_face(file: Path, text: str) -> Contents:
    return Contents(file, [value for keys, value in _values(_yaml(text)) if keys[-1:] == ("local",)], file.parent)


def _mintlify(file: Path, text: str) -> Contents:
    def with_parts(table: dict[str, Any]) -> Any:
        part = file.parent / str(table.get("$ref", ""))
        return (
            json.loads(text_of(part) or "{}") if part.resolve().is_relative_to(file.parent) and is_file(part) else table
        )

    values = _values(json.loads(text, object_hook=with_parts))
    pages = [value for keys, value in values if keys[:1] == ("navigation",) and keys[-1] in ("pages", "root")]
    return Contents(file, pages, file.parent)


def _list_of_links(file: Path, text: str) -> Contents:
    return Contents(file, re.findall(r"\]\(<?([^)#>\s]+)", text), file.parent)


def _docusaurus(file: Path, text: str) -> Contents:
    entries = list(_sidebar_items(parse_tree(f"({text})" if file.suffix == ".json" else text)))
    version = file.parent.with_name("versioned_docs") / file.stem.removesuffix("-sidebars")
    return Contents(file, entries, version if file.parent.name == "versioned_sidebars" else None)


def _vitepress(folder: Path, _: str) -> Contents:
    """A sidebar may be defined in any script of the folder, or in a config beside the pages."""
    patterns = ("*", "config*/*", "../config.*", "../*/config.*")
    scripts = [file for pattern in patterns for file in sorted(folder.glob(pattern)) if file.suffix in _SCRIPTS]
    return Contents(folder, [link for file in scripts for link in _sidebar_links(parse_tree(text_of(file)))], None)


_READERS: dict[str, Callable[[Path, str], Contents]] = {
    "mkdocs.y*ml": _mkdocs,
    "_toctree.y*ml": _hugging_face,
    "docs.json": _mintlify,
    "mint.json": _mintlify,
    "versioned_sidebars/*.json": _docusaurus,
    "sidebars*.*": _docusaurus,
    ".vitepress": _vitepress,
    "SUMMARY.md": _list_of_links,
    "_sidebar.md": _list_of_links,
}


def _yaml(text: str) -> Any:
    """The base loader makes only strings, lists and tables, so a tag such as `!!python/name` runs nothing."""
    return yaml.load(text, yaml.BaseLoader)


def _values(top: Any) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yields each string with the keys above it. It is bounded, since YAML's aliases can repeat without end."""
    waiting: list[tuple[tuple[str, ...], Any]] = [((), top)]
    for _ in range(_MAX_VALUES):
        if not waiting:
            return
        keys, value = waiting.pop()
        if isinstance(value, dict):
            waiting += [((*keys[:1], key), item) for key, item in reversed(value.items())]
        elif isinstance(value, list):
            waiting += [(keys, item) for item in reversed(value)]
        elif isinstance(value, str):
            yield keys, value


def _sidebar_items(node: Node) -> Iterator[str]:
    pairs = _pairs(node)
    if folder := _string(pairs.get("dirName")):
        yield folder + ALL_BELOW
    if name := _string(pairs.get("id")) or (node.parent and node.parent.type == "array" and _string(node)):
        yield name
    # A category's own page comes before its items, wherever it is written.
    for child in sorted(node.named_children, key=lambda child: _key(child) != "link"):
        yield from _sidebar_items(child)


def _sidebar_links(node: Node, base: str = "") -> Iterator[str]:
    """Yields the links outside the top bar, which picks a few pages in an order of its own."""
    if re.search(r"(^n|N)av(bar)?$", _key(node)):
        return
    pairs = _pairs(node)
    base = _string(pairs.get("base")) if "items" in pairs and "base" in pairs else base
    if link := _string(pairs.get("link")):
        yield posixpath.join(base, link.lstrip("/")) if base else link
    for child in node.named_children:
        yield from _sidebar_links(child, base)


def _pairs(node: Node) -> dict[str, Node | None]:
    return {_key(pair): pair.child_by_field_name("value") for pair in node.named_children if pair.type == "pair"}


def _key(node: Node) -> str:
    """Returns the name of a property, a variable or a function."""
    name = node.child_by_field_name("key") or node.child_by_field_name("name")
    return (name.text or b"").decode().strip("'\"") if name else ""


def _string(node: Node | None) -> str:
    return (node.text or b"").decode()[1:-1] if node and node.type in ("string", "template_string") else ""
