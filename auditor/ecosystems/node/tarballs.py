"""Packs a checkout as npm would publish it, and lists it as a registry does."""

import base64
import hashlib
import io
import json
import tarfile

from auditor.ecosystems.packaging import Build

_BUILD = """\
tool=npm; [[ -e pnpm-lock.yaml ]] && tool=pnpm; [[ -e yarn.lock ]] && tool=yarn
if grep -qE '"(build|prepare|prepack)" *:' package.json; then $tool install && npm run build --if-present; fi &&
npm pack --pack-destination "$out" --cache "$out.cache"
"""
"""With a cache of its own: npm would install from its usual one, and we would not learn that it had."""
_LONG_AGO = "2020-01-01T00:00:00.000Z"
"""Installers can be set to refuse a release that is new."""


class Tarballs:
    manifests: tuple[str, ...] = ("package.json",)
    archive_suffix = ".tgz"
    build_command = _BUILD
    index_variable = "npm_config_registry"

    def read(self, archive: bytes, url: str) -> Build:
        try:
            with tarfile.open(fileobj=io.BytesIO(archive)) as files:
                manifest = json.loads((files.extractfile("package/package.json") or io.BytesIO()).read(2**20))
            name, version = manifest["name"], manifest["version"]
        except (tarfile.TarError, KeyError, TypeError) as error:
            raise ValueError(error) from None
        dist = {"tarball": url, "integrity": f"sha512-{base64.b64encode(hashlib.sha512(archive).digest()).decode()}"}
        listing = {
            "name": name,
            "dist-tags": {"latest": version},
            "versions": {version: manifest | {"dist": dist}},
            "time": dict.fromkeys(["created", "modified", version], _LONG_AGO),
        }
        return Build(self.package_at(name), version, json.dumps(listing).encode(), "application/json")

    def package_at(self, path: str) -> str:
        return path.strip("/").lower().replace("_", "-")
