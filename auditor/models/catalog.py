"""Prices that are known without asking anyone."""

from typing import NamedTuple

from auditor.config import Runtime
from auditor.models.meter import Prices


class Offer(NamedTuple):
    model_id: str
    provider: str
    prices: Prices


CATALOG = (
    # Cerebras' page for the model. It has shown a lower price too; the higher one keeps the cap safe.
    Offer("openai/gpt-oss-120b", "cerebras", Prices(0.35, 0.75)),
    # The router's listing, as printed in the Hub's documentation.
    Offer("deepseek-ai/DeepSeek-V4-Pro", "deepinfra", Prices(1.74, 3.48)),
    Offer("deepseek-ai/DeepSeek-V4-Pro", "novita", Prices(1.69, 3.38)),
    Offer("deepseek-ai/DeepSeek-V4-Pro", "together", Prices(2.1, 4.4)),
)
"""Models on Inference Providers that are documented to call tools. The router's own prices take precedence."""

_FROM_THEIR_MAKERS = (
    # The listing that OpenCode 1.19.5 ships (`opencode models --verbose`).
    Offer("claude-haiku-5-5", "anthropic", Prices(0.1, 0.5, 0.01, 0.125)),
    Offer("claude-sonnet-5-5", "anthropic", Prices(2, 10, 0.1, 2.5)),
    Offer("claude-opus-5-5", "anthropic", Prices(4, 20, 0.2, 5)),
    Offer("gpt-6.1-terra", "openai", Prices(1, 5, 0.05, 1.25)),
    Offer("gpt-6.1-sol", "openai", Prices(2, 10, 0.1, 2.5)),
    Offer("gpt-6-astra", "openai", Prices(10, 50, 1, 12.5)),
    Offer("gemini-3.8-flash", "google", Prices(0.75, 3.75, 0.075)),
    Offer("gemini-3.1-pro-preview", "google", Prices(2, 12, 0.2)),
)


def configured_prices(runtime: Runtime) -> Prices | None:
    if runtime.input_usd_per_million is None or runtime.output_usd_per_million is None:
        return None
    return Prices(runtime.input_usd_per_million, runtime.output_usd_per_million)


def coding_prices(runtime: Runtime) -> Prices | None:
    """Returns the prices of a coding agent's model. The catalog is not used for a custom server, which may differ."""
    offers = () if runtime.model_base_url else _FROM_THEIR_MAKERS
    wanted = (runtime.model_id, runtime.inference_provider)
    return configured_prices(runtime) or next((offer.prices for offer in offers if offer[:2] == wanted), None)
