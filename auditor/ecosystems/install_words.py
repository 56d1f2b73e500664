"""Reads the arguments of an install command. Installers differ in little but their names."""

import re
from collections.abc import Collection, Sequence

from auditor.ecosystems.protocol import Ecosystem, Invocation, Requirement, Role

_REQUIREMENT = re.compile(r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)(?P<extras>\[[\w, .-]+\])?\s*(?P<version>[=<>~!@][^/:]*)?")
_ARCHIVES = (".whl", ".zip", ".tgz", ".gz", ".txt")


def parse_requirement(text: str) -> Requirement | None:
    """Returns None for a path, an address or an archive."""
    parts = _REQUIREMENT.fullmatch(text)
    if not parts or text.endswith(_ARCHIVES):
        return None
    return Requirement(text, parts["name"].lower().replace("_", "-"), parts["extras"] or "", parts["version"] or "")


def parse_install(
    ecosystem: Ecosystem, arguments: Sequence[str], *, takes_a_value: Collection[str], plain: Collection[str]
) -> Invocation:
    """`plain` are the options that cannot be wrong."""
    pairs = zip(["", *arguments], arguments, strict=False)
    targets = [word for previous, word in pairs if not word.startswith("-") and previous not in takes_a_value]
    named = list(filter(None, map(parse_requirement, targets)))
    tooling = ecosystem.programs - {"pytest", "tox", "jupyter", "ipython"} | {"setuptools", "wheel"}
    wanted = tuple(requirement for requirement in named if requirement.name not in tooling)
    role = Role.BUILD_FROM_SOURCE if len(named) < len(targets) and not wanted else Role.INSTALL
    is_plain = all(word in plain for word in arguments if word.startswith("-")) and len(named) == len(targets)
    return Invocation(ecosystem, role, requirements=wanted, is_plain=is_plain)
