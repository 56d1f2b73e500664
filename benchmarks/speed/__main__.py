"""Prints the table of docs/speed.md."""

import argparse
import tempfile
from pathlib import Path

from benchmarks.speed.overhead import overhead
from benchmarks.speed.scale import flood, growth, throughput
from benchmarks.speed.site import site
from benchmarks.speed.tokens import tokens
from benchmarks.speed.trials import trials


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="measure only these")
    parser.add_argument("--peer", default="quickstarted", help="the quickstarted command")
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        parts = {
            "overhead": overhead(folder, options.peer, options.rounds),
            "trials": trials(folder, options.rounds),
            "docker-site": site(folder, "docker"),
            "bubblewrap-site": site(folder, "bubblewrap"),
            "docker-suite": throughput(folder, "docker"),
            "bubblewrap-suite": throughput(folder, "bubblewrap"),
            "flood": flood(folder),
            "growth": growth(folder),
            "tokens": tokens(folder),
        }
        if unknown := set(options.parts) - parts.keys():
            parser.error(f"no part {', '.join(sorted(unknown))}; choose from {', '.join(parts)}")
        print("| Measure | Result | Target |\n|---|---|---|")
        for name in options.parts or parts:
            for row in parts[name]:
                outcome = {True: ": met", False: ": **missed**", None: ""}[row.met]
                print(f"| {row.measure} | {row.result} | {row.target}{outcome} |", flush=True)


if __name__ == "__main__":
    main()
