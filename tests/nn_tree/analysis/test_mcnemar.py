import math

import pytest
from scipy import optimize, special, stats

from nn_tree.analysis.mcnemar import PairedTest

COUNTS = [(794, 150, 86, 570), (1, 1, 7, 12), (90, 5, 0, 5), (0, 6, 0, 3), (9, 4, 4, 0), (5, 9_800, 10_100, 95)]


@pytest.mark.parametrize("counts", [*COUNTS, (0, 1, 0, 0), (3, 3, 4, 0), (0, 900, 2, 0)])
def test_the_p_value_matches_scipy(counts):
    _, wins, losses, _ = counts
    assert PairedTest(*counts).p_value == pytest.approx(stats.binomtest(wins, wins + losses).pvalue, rel=1e-8, abs=0)


@pytest.mark.parametrize("counts", COUNTS)
def test_at_each_limit_the_score_statistic_is_at_its_critical_value(counts):
    test, (_, wins, losses, _), count = PairedTest(*counts), counts, sum(counts)
    for limit in test.interval:

        def compute_score_statistic(loss, limit=limit):
            chances = [loss + limit, loss, 1 - 2 * loss - limit]
            return -special.xlogy([wins, losses, count - wins - losses], chances).sum()

        bounds = max(0, -limit), (1 - limit) / 2
        loss = optimize.minimize_scalar(compute_score_statistic, bounds=bounds, options={"xatol": 1e-10}).x
        score = (abs(wins - losses - count * limit) - 1) / math.sqrt(count * (2 * loss + limit - limit**2))
        assert score == pytest.approx(stats.norm.ppf(0.975), abs=1e-4)
    assert test.interval[0] < test.difference < test.interval[1]
    assert test.significant == (not test.interval[0] <= 0 <= test.interval[1])


@pytest.mark.parametrize(("win", "loss"), [(0.02, 0.02), (0.2, 0.01), (0.3, 0.5)])
def test_the_interval_covers_the_true_difference(win, loss):
    outcomes = [(20 - wins - losses, wins, losses) for wins in range(21) for losses in range(21 - wins)]
    intervals = [PairedTest(*outcome, 0).interval for outcome in outcomes]
    covered = [low <= win - loss <= high for low, high in intervals]
    assert stats.multinomial.pmf(outcomes, 20, [1 - win - loss, win, loss])[covered].sum() >= 0.95


def test_models_that_always_or_never_agree():
    same = PairedTest(90, 0, 0, 10)
    assert (same.p_value, same.difference) == (1, 0)
    assert 0 < same.interval[1] == -same.interval[0] < 0.06
    assert (PairedTest(0, 9, 0, 0).interval[1], PairedTest(0, 0, 9, 0).interval[0]) == (1, -1)
