"""Makes a corpus from the sound pages: each as it is, and copies with one fault that really breaks them."""

import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

from benchmarks.accuracy.cases import Case
from benchmarks.accuracy.mutations import MUTATIONS
from benchmarks.accuracy.originals import Page


def seeded_cases(
    pages: Sequence[Page], works: Callable[[Page], bool], *, per_kind: int, draw: int
) -> Iterator[tuple[Case, Page]]:
    """Yields the sound pages and faulty copies. Faults go in at random places, the same ones for the same `draw`."""
    for page in pages:
        if not works(page):
            raise SystemExit(
                f"{page.name} does not work here as it stands, so a fault seeded in it would mean nothing."
            )
        yield Case(name=Path(page.name).stem, healthy=True, page=page.name), page
    for kind, mutation in MUTATIONS.items():
        seeds = [seed for page in pages for seed in mutation.seeds(page)]
        random.Random(f"{draw} {kind}").shuffle(seeds)
        broken = (seed for seed in seeds if not works(seed.page))
        for count, (page, line, fault_lines) in enumerate(islice(broken, per_kind), 1):
            name = f"{kind.replace(' ', '-')}-{count}-{Path(page.name).stem}-{line}"
            yield Case(name=name, healthy=False, page=page.name, kind=kind, fault_lines=fault_lines, slack=0), page
