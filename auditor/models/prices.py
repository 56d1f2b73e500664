"""Finds what a model costs: from the config, the router or the catalog, in that order."""

import threading

from httpx2 import HTTPError
from huggingface_hub import get_session
from pydantic import BaseModel, NonNegativeFloat

from auditor.config import Runtime
from auditor.models.access import model_and_provider
from auditor.models.catalog import CATALOG, configured_prices
from auditor.models.meter import Prices
from auditor.threads import finish_within

_ROUTER_MODELS = "https://router.huggingface.co/v1/models"
_LOOKUP_SECONDS = 3
_ROUTING_POLICIES = ("auto", "fastest", "cheapest", "preferred")


class _Pricing(BaseModel):
    input: NonNegativeFloat
    output: NonNegativeFloat


class _Listing(BaseModel):
    provider: str
    pricing: _Pricing | None = None


def find_prices(runtime: Runtime, ended: threading.Event) -> Prices | None:
    if configured := configured_prices(runtime):
        return configured
    if runtime.model_base_url:
        return None
    model, provider = model_and_provider(runtime)
    if provider in _ROUTING_POLICIES:  # Who will serve a call, and so its price, is not known beforehand.
        return None
    for listing in _router_listings(model, ended):
        if listing.provider == provider and listing.pricing:
            return Prices(listing.pricing.input, listing.pricing.output)
    return next((offer.prices for offer in CATALOG if (offer.model_id, offer.provider) == (model, provider)), None)


def _router_listings(model: str, ended: threading.Event) -> list[_Listing]:
    def fetch() -> list[_Listing]:
        body = get_session().get(f"{_ROUTER_MODELS}/{model}", timeout=_LOOKUP_SECONDS).raise_for_status().json()
        return [_Listing.model_validate(listing) for listing in body.get("data", body)["providers"]]

    try:
        return finish_within(_LOOKUP_SECONDS, ended, fetch)
    except (HTTPError, OSError, ValueError, LookupError, TypeError, AttributeError):
        return []
