import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from auditor.errors import RunEndedError
from auditor.models import Allowance
from auditor.models.meter import MAX_REPLY_TOKENS, LimitReachedError, Meter, Prices, Tokens

PRICES = Prices(10, 20)


def spend_all(meter, request_bytes=3000):
    """Calls that use all they were allowed. Returns their tokens."""
    used = []
    with suppress(LimitReachedError):
        while True:
            with meter.reserve(request_bytes) as reservation:
                threading.Event().wait(0.002)
                used.append(Tokens(reservation.input_estimate, reservation.output_tokens))
                reservation.use(used[-1], reply_bytes=0)
    return used


def test_a_run_gets_close_to_its_cap_and_never_passes_it():
    used = spend_all(Meter(PRICES, 0.45, threading.Event()))
    assert 0.43 < sum(map(PRICES.of, used)) <= 0.45
    assert used[0].output == MAX_REPLY_TOKENS > used[-1].output


def test_with_unknown_prices_a_dollar_is_a_million_tokens_and_no_cost_is_claimed():
    meter = Meter(None, 0.05, threading.Event())
    assert 48_000 < sum(tokens.input + tokens.output for tokens in spend_all(meter)) <= 50_000
    assert meter.usd(Tokens(10, 10)) is None


def test_a_free_model_is_never_stopped():
    with Meter(Prices(0, 0), 0.01, threading.Event()).reserve(10**9) as reservation:
        assert reservation.output_tokens == MAX_REPLY_TOKENS


def test_a_call_that_fails_costs_nothing_and_one_without_usage_costs_its_estimate():
    allowance = Allowance(1)
    meter = Meter(PRICES, 1, threading.Event(), allowance)
    with pytest.raises(TimeoutError), meter.reserve(3000):
        raise TimeoutError
    assert allowance.spent_usd == 0
    with meter.reserve(3000) as reservation:
        reservation.use(None, reply_bytes=300)
    assert allowance.spent_usd == pytest.approx(PRICES.of(Tokens(1000, 100)))


def test_a_suites_cap_holds_with_parallel_workers():
    allowance = Allowance(2)
    with ThreadPoolExecutor(8) as pool:
        runs = list(pool.map(spend_all, [Meter(PRICES, 1, threading.Event(), allowance) for _ in range(8)]))
    spent = sum(PRICES.of(tokens) for run in runs for tokens in run)
    assert 1.98 < spent <= 2
    assert allowance.spent_usd == pytest.approx(spent)
    assert allowance.exhausted


def test_a_runs_own_cap_does_not_exhaust_the_suite():
    allowance = Allowance(2)
    spend_all(Meter(PRICES, 0.1, threading.Event(), allowance))
    assert not allowance.exhausted


def test_a_worker_waits_for_anothers_reservation_and_lets_go_when_its_run_ends():
    allowance, ended = Allowance(1), threading.Event()
    held = allowance.reserve(0.1, 0.9, ended)
    threading.Timer(0.05, allowance.settle, (held, 0.05)).start()
    assert allowance.reserve(0.5, 0.9, ended) == 0.9
    ended.set()
    with pytest.raises(RunEndedError):
        allowance.reserve(0.5, 0.9, ended)
