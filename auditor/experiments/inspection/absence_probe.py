"""Runs in the sandbox, and finds the names and flags that a package lacks.

It only reads files, imports modules and runs `--help`. A name counts as absent only if it is missing at run time and
never appears in the package's code. The second test rules out names that are lazy, hidden, optional, set on instances
or meant for another platform.
"""

from __future__ import annotations

import sys

if __name__ == "__main__":
    del sys.path[0]  # The page's own files must not shadow a module that we import.

import difflib
import json
import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

MAX_BYTES = 80_000_000
NOT_CODE = re.compile(r"\.(md|markdown|rst|map|pyc)$")
FLAG = re.compile(r"(?<![\w-])--[a-z][a-z0-9-]+")
OPEN_ENDED = re.compile(r"plug-?in|extension|pass(ed|es)? (on|to|through)|forward|\[(args|arguments)", re.I)


@cache
def output_of(*command: str) -> str:
    ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=8, check=True)
    return re.sub(r"\x1b\[[\d;]*m", "", (ran.stdout or ran.stderr).decode(errors="replace"))


class Product:
    def __init__(self, language: str, name: str, probe: str) -> None:
        self.language, self.name, self.probe = language, name, probe
        self.facts = self.ask("describe")
        self.programs: dict[str, str] = self.facts["programs"]

    def ask(self, question: str, *arguments: object) -> Any:
        """Puts a question to the language's own probe. `Ecosystem.package_probe` lists them."""
        command = ["bash", "-c", f'{self.probe} "$1"', "probe", json.dumps([question, self.name, *arguments])]
        ran = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=20, check=True)
        return json.loads(ran.stdout.splitlines()[-1])

    @cached_property
    def code(self) -> bytes:
        places = map(Path, self.facts["files"])
        paths = (path for place in places for path in (place.rglob("*") if place.is_dir() else [place]))
        files = [file for file in paths if file.is_file() and not NOT_CODE.search(str(file))]
        if sum(file.stat().st_size for file in files) > MAX_BYTES:
            raise ValueError("too large to search")
        return b"\n".join(file.read_bytes() for file in files)

    def spells(self, word: str) -> bool:
        return bool(re.search(rf"{word}(?<!\w{word})\b".encode(), self.code))

    def spells_flag(self, flag: str) -> bool:
        """True if the code has the flag in any spelling: libraries derive `--no-dry-run` from `dry_run` or `dryRun`."""
        words = re.sub(r"^--(no-)?", "", flag).split("-")
        camel = words[0] + "".join(map(str.title, words[1:]))
        return any(form.encode() in self.code for form in ("-".join(words), "_".join(words), camel))

    def flag_absence(self, path: list[str]) -> tuple[str, str, list[str]] | None:
        *words, flag = path
        command = words[:1] or sorted(self.programs, key=lambda program: program != self.name)[:1]
        if not command or command[0] not in self.programs or self.spells_flag(flag):
            return None
        program = self.programs[command[0]]
        usage = output_of(program, "--help")
        for word in words[1:]:
            if not re.search(rf"^\W*({command[0]} )?{word}(  |$| [\[<])|[{{,]{word}[,}}]", usage, re.M):
                return None
            command.append(word)
            usage += output_of(program, *command[1:], "--help")
        flags = sorted(set(FLAG.findall(usage)) - {"--help"})
        # A flag's absence from the code means nothing unless most of the real flags can be found there.
        is_conclusive = sum(map(self.spells_flag, flags)) > 0.8 * len(flags)
        is_accepted = any(known.startswith((flag, flag.replace("--no-", "--"))) for known in flags)
        is_its_own = nearest(flag, flags) or (words and not OPEN_ENDED.search(usage))
        return (" ".join(command), flag, flags) if is_conclusive and is_its_own and not is_accepted else None

    def absences(self, claims: list[Any]) -> Iterator[tuple[str, tuple[str, str, list[str]]]]:
        """Yields each claim's key with what is missing. Whatever goes wrong in the product leaves a claim unjudged."""
        with suppress(Exception):
            paths = {
                key: path
                for key, kind, path in claims
                if kind == self.language and path[0] in self.facts["modules"] and not all(map(self.spells, path[1:]))
            }
            for key, absence in zip(paths, self.ask("missing", list(paths.values())) if paths else []):  # noqa: B905
                if absence and not self.spells(absence[1]):
                    yield key, absence
        for key, kind, path in claims:
            with suppress(Exception):
                if kind == "flag" and (absence := self.flag_absence(path)):
                    yield key, absence

    def report(self, claims: list[Any]) -> dict[str, object]:
        found = dict(self.absences(claims))
        absences = [
            {"claim": key, "owner": owner, "missing": missing, "nearest": nearest(missing, present)}
            for key, *_ in claims
            if key in found
            for owner, missing, present in [found[key]]
        ]
        facts = {key: self.facts[key] for key in ("version", "requires", "runtime")}
        return {"name": self.name, "language": self.language, **facts, "absences": absences}


def nearest(word: str, present: list[str]) -> str:
    return "".join(difflib.get_close_matches(word, [name for name in present if name[:1] != "_"], 1, 0.8))


def main() -> None:
    question, reports = json.load(sys.stdin), []
    for product in question["products"]:
        with suppress(Exception):
            reports.append(Product(*product).report(question["claims"]))
    print(json.dumps(reports))


if __name__ == "__main__":
    main()
