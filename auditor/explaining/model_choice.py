"""Chooses the model that explains a run: the run's own, unless the user names another."""

from collections.abc import Mapping

from auditor.config import Runtime
from auditor.config.adhoc import about_an_option
from auditor.config.loading import parse_runtime
from auditor.config.readers import PROVIDERS
from auditor.config.suite import MODEL_KEYS
from auditor.config.values import is_loopback
from auditor.credentials import model_key_variable
from auditor.errors import UsageError
from auditor.models.catalog import coding_prices

_PRICES = {"input_usd_per_million", "output_usd_per_million"}
_SERVER = {"inference_provider", "model_base_url", "model_api_key_env"}


def runtime_for(stored: Runtime, chosen: Mapping[str, object]) -> Runtime:
    """Returns the `[runtime]` of our own agent, with the stored run's model and caps under the chosen ones."""
    has_a_model = stored.reader == "agent" or stored.has_proxy
    keys = stored.model_dump(include=set(MODEL_KEYS)) if has_a_model else {}
    is_on_the_hub = stored.has_proxy and not stored.model_base_url and "/" in str(chosen.get("model_id"))
    if stored.has_proxy:
        keys |= _as_chat_completions(stored)
    if "model_base_url" in chosen or is_on_the_hub:
        keys = {key: value for key, value in keys.items() if key not in _SERVER | _PRICES}
    elif stored.model_api_key_env and has_a_model and "model_api_key_env" not in chosen:
        _require_consent(stored.model_api_key_env, keys["model_base_url"])
    if "model_id" in chosen:
        keys = {key: value for key, value in keys.items() if key not in _PRICES}
    try:
        return parse_runtime(keys | dict(chosen))
    except UsageError as error:
        raise about_an_option(error) from None


def _as_chat_completions(stored: Runtime) -> dict[str, object]:
    """Each coding agent's provider also speaks OpenAI's protocol."""
    provider, prices = PROVIDERS[stored.inference_provider], coding_prices(stored)
    return {
        "model_base_url": (stored.model_base_url or provider.url).rstrip("/") + provider.compatible_path,
        "model_api_key_env": model_key_variable(stored),
        "input_usd_per_million": prices.input if prices else None,
        "output_usd_per_million": prices.output if prices else None,
    }


def _require_consent(variable: str, url: str) -> None:
    """A run's folder may be someone else's, so it cannot by itself send a variable of ours to a server."""
    if not is_loopback(url):
        raise UsageError(
            f"that run's model is at {url}, with the key in {variable}. "
            f"To send your key there, add --model-api-key-env {variable}"
        )
