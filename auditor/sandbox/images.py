"""Chooses the image that a container or a virtual machine starts from."""

import os

from auditor.ecosystems import ECOSYSTEMS
from auditor.sandbox.contract import SandboxSpec

OFFICIAL_IMAGES = {ecosystem.runtime: ecosystem.image for ecosystem in ECOSYSTEMS}


def image_for(spec: SandboxSpec) -> str:
    return named_image(spec) or OFFICIAL_IMAGES[spec.language]


def named_image(spec: SandboxSpec) -> str | None:
    return spec.image or os.environ.get("READINESS_AUDIT_IMAGE")


def needs_of(image: str) -> str:
    return f"the image {image} needs both bash and python3 (3.8 or later) on PATH"
