"""Builds a wheel from a checkout, and lists it as a package index does."""

import hashlib
import html
import io
import re
import zipfile
from email.parser import BytesHeaderParser

from auditor.ecosystems.packaging import Build

_READ_FROM_GIT = "{SETUPTOOLS_SCM_PRETEND,PDM_BUILD_SCM,PBR}_VERSION {POETRY,UV}_DYNAMIC_VERSIONING_BYPASS"


class Wheels:
    manifests: tuple[str, ...] = ("pyproject.toml", "setup.py")
    archive_suffix = ".whl"
    # The copy has no Git history to take a version from. A high one satisfies what depends on the package.
    build_command = (
        f'for name in {_READ_FROM_GIT}; do export "$name=${{!name-9999.0.0}}"; done; '
        'PIP_CONSTRAINT= pip wheel --quiet --no-deps --wheel-dir "$out" .'
    )
    index_variable = "PIP_INDEX_URL"

    def read(self, archive: bytes, url: str) -> Build:
        try:
            with zipfile.ZipFile(io.BytesIO(archive)) as wheel:
                [name] = (name for name in wheel.namelist() if re.fullmatch(r"[^/]+\.dist-info/METADATA", name))
                with wheel.open(name) as file:
                    metadata = BytesHeaderParser().parsebytes(file.read(2**16))
        except zipfile.BadZipFile as error:
            raise ValueError(error) from None
        link = html.escape(f"{url}#sha256={hashlib.sha256(archive).hexdigest()}")
        page = f'<!DOCTYPE html><html><body><a href="{link}">{html.escape(url.rpartition("/")[2])}</a></body></html>'
        return Build(self.package_at(str(metadata["Name"])), str(metadata["Version"]), page.encode(), "text/html")

    def package_at(self, path: str) -> str:
        return re.sub(r"[-_.]+", "-", path.strip("/")).lower()
