"""Puts a folder's pages in the order of the navigation that lists the most of them."""

import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from auditor.docs.navigation.contents_files import ALL_BELOW, Contents, contents_in, text_of, toctree_entries
from auditor.docs.parsing import FORMATS

_INDEXES = ("index", "readme", "_index")
_USUAL_SUBFOLDERS = ("docs", "doc", "source", "src", "en", "docs/source", "source/en")
_NUMBER_PREFIX = re.compile(r"(?<![^/])\d+\s*[-_.]+\s*")
_FRONT_MATTER = re.compile(r"---\r?\n(.*?)\n---", re.DOTALL)
_POSITION = re.compile(r"""\b(?:sidebar_position|position|nav_order|order|weight)"?: *(-?\d+(?:\.\d+)?)""")


class Order(NamedTuple):
    pages: list[Path]
    source: str
    """What gave the order, in words that can follow "in the order of"."""


def order_of(folder: Path, pages: list[Path], top: Path, next_of: Callable[[Path], Path | None]) -> Order | None:
    """Returns the pages that the navigation lists, or None if nothing gives an order.

    Navigation is looked for up to `top`. `next_of` returns the page that a page's "next" link leads to.
    """
    if len(pages) == 1:
        return Order(pages, "its one page")
    names = _Names(pages)
    above = list(takewhile(lambda each: each.is_relative_to(top), [folder, *folder.parents]))
    places = [*above, *(folder / name for name in _USUAL_SUBFOLDERS)]
    listed = [
        *(Order(_toctree(file, names), f"the toctree of {_shown(file, top)}") for file in _indexes(places)),
        *(
            Order(_listed(contents, above, names), _shown(contents.file, top))
            for place in places
            for contents in contents_in(place)
        ),
    ]
    if listed and len((best := max(listed, key=lambda order: len(order.pages))).pages) > 1:
        return best
    # A stray link between two of many pages is not their order.
    if len(chain := _longest_chain(pages, next_of)) > max(1, len(pages) / 2):
        return Order(chain, 'their "next" links')
    return Order(by_position(pages), "their numbers") if _are_numbered(pages) else None


def by_position(pages: Iterable[Path]) -> list[Path]:
    """Sorts as generators do unaided: a folder's index, then by the position that a page gives itself, then by name."""

    def rank(path: Path) -> tuple[bool, float, list[str]]:
        padded = [part.zfill(12) if part.isdecimal() else part for part in re.split(r"(\d+)", path.name.lower())]
        return not is_index(path), _position(path), padded

    pages = list(pages)
    ranks = {path: rank(path) for path in {step for page in pages for step in (page, *page.parents)}}
    return sorted(pages, key=lambda page: [ranks[step] for step in (*reversed(page.parents), page)])


def is_index(path: Path) -> bool:
    return path.stem.lower() in _INDEXES and path.suffix.lower() in FORMATS


class _Names:
    """Finds a page by any name that navigation may give it."""

    def __init__(self, pages: list[Path]) -> None:
        self._pages = pages
        spellings = [(name, page) for page in pages for name in (page, page.with_suffix(""))]
        spellings += [(page.parent, page) for page in pages if is_index(page)]
        # Docusaurus leaves number prefixes out of an id, and a page may choose its own.
        for page in pages:
            own = re.search(r"""^id: *["']?([^"'\s/]+)""", _front_matter(page), re.MULTILINE)
            spellings.append((Path(_NUMBER_PREFIX.sub("", str(page.parent / (own[1] if own else page.stem)))), page))
        self._by_name: Mapping[Path, Path] = dict(reversed(spellings))

    def find(self, root: Path, entry: str) -> list[Path]:
        if entry.endswith(ALL_BELOW):
            below = _joined(root, entry.removesuffix(ALL_BELOW))
            return by_position(page for page in self._pages if page.is_relative_to(below))
        path = _joined(root, entry.partition("#")[0].removesuffix(".html"))
        page = self._by_name.get(path) or self._by_name.get(Path(_NUMBER_PREFIX.sub("", str(path))))
        return [page] if page and "://" not in entry else []


def _listed(contents: Contents, above: list[Path], names: _Names) -> list[Path]:
    roots = [contents.root] if contents.root else _likely_roots(contents.file.parent, above)
    orders = (dict.fromkeys(page for entry in contents.entries for page in names.find(root, entry)) for root in roots)
    return max(map(list, orders), key=len)


def _likely_roots(home: Path, above: list[Path]) -> list[Path]:
    return [home, home / "docs", *(folder for folder in reversed(above) if folder.is_relative_to(home))]


def _indexes(places: list[Path]) -> Iterator[Path]:
    for place in places:
        yield from (file for name in ("index", "contents") for file in _sphinx_sources(place, name))


def _toctree(index: Path, names: _Names) -> list[Path]:
    """Walks the tree depth first, through pages outside the folder too."""
    seen: dict[Path, None] = {}
    root = next((folder for folder in index.parents if (folder / "conf.py").exists()), index.parent)
    waiting = [index]
    while waiting:
        if (file := waiting.pop()) not in seen:
            seen[file] = None
            entries = toctree_entries(text_of(file))
            files = (_sphinx_sources(root if entry[:1] == "/" else file.parent, entry) for entry in entries)
            waiting += reversed([each for some in files for each in some])
    return [page for file in seen for page in names.find(file.parent, file.name)]


def _sphinx_sources(folder: Path, entry: str) -> list[Path]:
    with suppress(ValueError, OSError):
        found = (Path(os.path.normpath(file)) for end in ("", ".*") for file in folder.glob(entry.strip("/") + end))
        return sorted({file for file in found if file.suffix.lower() in FORMATS})
    return []


def _longest_chain(pages: list[Path], next_of: Callable[[Path], Path | None]) -> list[Path]:
    following, known = {page: next_of(page) for page in pages}, set(pages)

    def chain(page: Path | None) -> list[Path]:
        seen: dict[Path, None] = {}
        while page and page in known and page not in seen:
            seen[page] = None
            page = following[page]
        return list(seen)

    return max(map(chain, by_position(pages)), key=len)


def _are_numbered(pages: list[Path]) -> bool:
    """True if every page but an index has a number: in its front matter, or in the same place of its name."""
    others = [page for page in pages if not is_index(page)]
    prefixes = {number[1] if (number := re.match(r"(\D*)\d", page.name)) else None for page in others}
    return (len(prefixes) == 1 and None not in prefixes) or all(_position(page) < math.inf for page in others)


def _position(path: Path) -> float:
    found = _POSITION.search(_front_matter(path) or text_of(path / "_category_.json"))
    return float(found[1]) if found else math.inf


def _front_matter(page: Path) -> str:
    found = _FRONT_MATTER.match(text_of(page))
    return found[1] if found else ""


def _joined(root: Path, entry: str) -> Path:
    return Path(os.path.normpath(root / entry.lstrip("/")))


def _shown(file: Path, top: Path) -> str:
    return file.relative_to(top).as_posix()
