import pytest

from auditor.config import Runtime
from auditor.errors import UsageError
from auditor.explaining.model_choice import runtime_for

ELSEWHERE = {"model_id": "big", "model_base_url": "https://models.example/v1", "model_api_key_env": "MY_KEY"}
PRICED = {"input_usd_per_million": 3.0, "output_usd_per_million": 9.0}


def keys_of(stored, **chosen):
    return runtime_for(Runtime(**stored), chosen).model_dump(exclude_defaults=True)


def test_the_default_is_the_runs_own_model_with_its_caps_and_none_of_its_secrets():
    own = {"model_id": "acme/big", "inference_provider": "novita", "max_steps": 7, "max_cost_usd": 0.5, **PRICED}
    assert keys_of(own | {"secrets": ["TOKEN"]}) == own
    assert keys_of({"reader": "literal"}) == {}


def test_a_stored_run_cannot_by_itself_send_a_key_of_ours_to_a_server():
    with pytest.raises(UsageError, match="add --model-api-key-env MY_KEY"):
        keys_of(ELSEWHERE)
    assert keys_of(ELSEWHERE, model_api_key_env="MY_KEY") == ELSEWHERE
    local = ELSEWHERE | {"model_base_url": "http://localhost:8000/v1"}
    assert keys_of(local) == local


def test_another_server_gets_neither_the_stored_key_nor_its_prices():
    other = "https://other.example/v1"
    assert keys_of(ELSEWHERE | PRICED, model_base_url=other) == {"model_id": "big", "model_base_url": other}


@pytest.mark.parametrize(
    ("reader", "url", "variable"),
    [
        ("claude-code", "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY"),
        ("codex", "https://api.openai.com/v1", "OPENAI_API_KEY"),
        ("gemini-cli", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"),
    ],
)
def test_a_coding_agents_model_is_asked_at_its_provider_and_at_its_prices(reader, url, variable):
    keys = keys_of({"reader": reader})
    assert (keys["model_base_url"], keys["model_api_key_env"]) == (url, variable)
    assert keys["input_usd_per_million"] > 0
    assert "model_base_url" not in keys_of({"reader": reader}, model_id="acme/big")
