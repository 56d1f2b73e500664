"""The pages that a folder stands for: each of them for a site, or those of its navigation for a tutorial."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from auditor.config.tables import Target
from auditor.config.values import is_url
from auditor.docs.links import is_external
from auditor.docs.local import LocalSource
from auditor.docs.navigation.next_links import next_link
from auditor.errors import PageError, UsageError
from auditor.page import Code, Page

MAX_PAGES = 5000
MAX_PAGES_IN_ORDER = 200
_LEVELS_ABOVE = 2
"""Outside a repository, how far above the docs their generator's config is looked for."""


class Route(NamedTuple):
    """A tutorial's pages."""

    pages: list[str]
    """Each by its name or URL, and with any #section."""
    sources: list[str]
    """What gave the order of each folder."""
    left_out: list[str]
    """Pages of those folders that their navigation does not list."""


def pages_in(source: LocalSource, folder: Path, exclude: Sequence[str]) -> dict[str, Page | None]:
    """Reads every page in and below the folder. One that cannot be read is None, and its run will say why."""
    names = [name for name in source.pages_in(folder) if not is_excluded(source.root / name, folder, exclude)]
    if len(names) > MAX_PAGES:
        raise UsageError(f"{folder} has over {MAX_PAGES:,} pages; name a part of it")
    pages: dict[str, Page | None] = dict.fromkeys(names)
    for name in names:
        with suppress(PageError):
            pages[name] = source.load(name)
    # A part that other pages include is tested in them, where it has the steps before it.
    included = {line for name, page in pages.items() for line in _code_lines(page) if line[0] != name}
    sources = {name for name, _ in included}
    return {name: page for name, page in pages.items() if name not in sources or not _code_lines(page) <= included}


def is_excluded(page: Path, top: Path, patterns: Sequence[str]) -> bool:
    """True if a pattern matches the end of the page's path, or of that of a folder between `top` and the page."""
    paths = [page, *(folder for folder in page.parents if folder.parent.is_relative_to(top))]
    return any(path.match(pattern) for pattern in patterns if Path(pattern).parts for path in paths)


def route_of(source: LocalSource, first: Path, target: Target, base: Path) -> Route | None:
    """Returns the pages of a local tutorial, or None if it names no folder and so needs no navigation."""
    beside = base / Path(target.docs_url).expanduser().parent
    parts = [first, *(link if is_url(link) else beside / link for link in target.then_pages)]
    if len(parts) == 1 and first.stem.lower() == "index" and "#" not in target.docs_url:
        parts = [first if first.is_dir() else first.parent]
    if not any(isinstance(part, Path) and part.is_dir() for part in parts):
        return None
    route = Route([], [], [])
    for part, given in zip(parts, [target.docs_url, *target.then_pages], strict=True):
        if isinstance(part, str):
            route.pages.append(part)
        elif part.is_dir():
            _add_folder(route, source, part.resolve(), target.exclude)
        else:
            _, mark, section = Path(given).name.partition("#")
            route.pages.append(source.name_of(part.with_name(part.name.partition("#")[0])) + mark + section)
    pages = list(dict.fromkeys(route.pages))
    if len(pages) > MAX_PAGES_IN_ORDER:
        raise UsageError(f"a tutorial has {MAX_PAGES_IN_ORDER} pages at most; name a smaller folder")
    return Route(pages, route.sources, [name for name in route.left_out if name not in pages])


def _add_folder(route: Route, source: LocalSource, folder: Path, exclude: Sequence[str]) -> None:
    from auditor.docs.navigation.ordering import order_of  # Few runs need its parsers.

    # Excluded pages are ordered too, so that a chain of "next" links does not break at one.
    pages = {source.root / name: page for name, page in pages_in(source, folder, ()).items()}

    def next_of(path: Path) -> Path | None:
        link = next_link(page) if (page := pages[path]) else None
        with suppress(PageError):
            return source.root / source.load(link.partition("#")[0]).url if link and not is_external(link) else None
        return None

    is_repository = (source.root / ".git").exists()
    top = source.root if is_repository else [source.root, *source.root.parents][: _LEVELS_ABOVE + 1][-1]
    wanted = [path for path in pages if not is_excluded(path, folder, exclude)]
    if not wanted:
        raise UsageError(f"the folder {folder.name} has no page" + (" that is not excluded" if pages else ""))
    if not (order := order_of(folder, list(pages), top, next_of)):
        raise UsageError(
            f'the folder {folder.name} has no navigation or "next" links that give an order; name its pages in order'
        )
    route.pages.extend(source.name_of(path) for path in order.pages if path in wanted)
    route.left_out.extend(source.name_of(path) for path in wanted if path not in order.pages)
    route.sources.append(order.source)
    if not route.pages:
        raise UsageError(f"every page that {order.source} lists is excluded")


def _code_lines(page: Page | None) -> set[tuple[str, int]]:
    blocks = page.blocks if page else ()
    return {(block.source, line) for block in blocks if isinstance(block, Code) for line in block.lines}
