"""What it takes to build a language's package from its source, and to offer the build as a registry would."""

from typing import NamedTuple, Protocol


class Build(NamedTuple):
    name: str
    """As `Requirement.name` spells it."""
    version: str
    listing: bytes
    """The registry's page for the package, with this one release on it."""
    listing_type: str


class Packager(Protocol):
    manifests: tuple[str, ...]
    """A folder with one of these files is a package's source."""
    archive_suffix: str
    build_command: str
    """Bash that builds the source in the working folder, and leaves one archive in the folder `$out`."""
    index_variable: str
    """The variable that holds the address of the registry, where that is not the public one."""

    def read(self, archive: bytes, url: str) -> Build:
        """`url` is where installers will find the archive. Raises `ValueError` if it is no package."""

    def package_at(self, path: str) -> str:
        """Returns the name of the package whose page has this path in a registry."""
