import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import crowdwise
from benchmarks import data as public
from benchmarks import forecast_methods, surveys
from tests.support.panels import forecast_panel, long, score_panel, wide


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("mean", 0.5),
        ("median", 0.4),
        ("harmonic", 3 / (5 + 2.5 + 1 / 0.9)),
        ("geometric", 1.5 ** (1 / 3) / (1 + 1.5 ** (1 / 3))),
        ("log-odds", 1.5 ** (1 / 3) / (1 + 1.5 ** (1 / 3))),
        ("pivot", 2 * 0.5 - 0.4),
        ("meta-weighted", (0.1 * 0.2 + 0.5 * 0.9) / 0.6),
        ("surprisingly-popular", 0.6),
    ],
)
def test_pools_by_hand(method, expected):
    meta = [0.3, 0.4, 0.4] if method == "meta-weighted" else [0.4] * 3
    table = pl.DataFrame({"item": 1, "source": list("abc"), "value": [0.2, 0.4, 0.9], "meta": meta})
    assert crowdwise.combine(table, method=method).values[0] == pytest.approx(expected)


def test_linear_is_least_squares():
    scores, truth = score_panel()
    expected = LinearRegression().fit(scores, truth).predict(scores)
    np.testing.assert_allclose(crowdwise.combine(scores, truth, method="linear").values, expected)


@pytest.mark.parametrize("method", ["inverse-variance", "min-variance"])
def test_independent_errors_get_weights_of_one_over_their_variance(method):
    noises = np.array([0.5, 1.0, 2.0])
    scores, truth = score_panel(items=20_000, noises=noises, bias=0)
    weights = crowdwise.combine(scores, truth, method=method).combiner.weights
    np.testing.assert_allclose(list(weights.values()), noises**-2 / (noises**-2).sum(), atol=0.01)


def test_intervals_cover_nine_in_ten():
    covered = []
    for seed in range(20):
        scores, truth = score_panel(seed, items=500)
        verdicts = crowdwise.combine(scores, np.where(np.arange(500) < 60, truth, np.nan))
        covered.append(((verdicts.low <= truth) & (truth <= verdicts.high))[60:].mean())
    assert 0.88 <= np.mean(covered) <= 0.94


def test_the_mlp_learns_what_no_pool_can():
    forecasts, _ = forecast_panel(items=1500, noises=(3, 3, 3))
    truth = ((forecasts[:, 0] > 0.5) != (forecasts[:, 1] > 0.5)).astype(float)
    combiner = crowdwise.combine(forecasts[:1000], truth[:1000], method="mlp").combiner
    assert ((combiner.predict(forecasts[1000:]).values > 0.5) == truth[1000:]).mean() > 0.85


@pytest.mark.parametrize(
    ("suite", "method", "most"), [("ratings", "auto", 0.80), ("ratings", "stackingnet", 0.82)]
)
def test_error_on_public_scores_with_little_truth(data, suite, method, most):
    assert public.suite_figure(suite, method, percent=1) <= most


def test_brier_score_on_public_forecasts(data):
    panels = map(forecast_methods.panel, forecast_methods.PANELS)
    brier = np.array(
        [[forecast_methods.later_errors(p, m).mean() for m in ("auto", "mean")] for p in panels]
    )
    assert brier[:, 1].mean() == pytest.approx(0.1019, abs=5e-5)
    assert brier[:, 0].mean() <= 0.0985
    assert (brier[:, 0] - brier[:, 1]).max() <= 0.011


def test_meta_predictions_on_public_surveys(data):
    assert surveys.loss("science", "pivot") == pytest.approx(0.1467, abs=5e-5)
    assert surveys.loss("science", "meta-weighted") == pytest.approx(0.1376, abs=5e-5)
    assert surveys.loss("science", "auto") <= 0.142
    for name in surveys.NAMES[1:]:
        assert surveys.loss(name, "auto") <= 1.05 * surveys.loss(name, "mean")


@pytest.mark.parametrize("shape", [wide, long])
def test_occasional_blunders_cost_no_more_than_they_cost_the_median(shape, tmp_path):
    scores, truth = score_panel(items=600, noises=[0.3] * 6, bias=0.0, blank=0.05)
    generator = np.random.default_rng(1)
    blunders = generator.uniform(0, 10, scores.shape)
    scores = np.where(generator.random(scores.shape) < 0.15, blunders, scores)
    verdicts = crowdwise.combine(shape(scores))
    error = np.abs(verdicts.values - truth).mean()
    assert error < 1.05 * np.abs(np.nanmedian(scores, axis=1) - truth).mean()
    verdicts.combiner.save(tmp_path / "saved.json")
    again = crowdwise.load(tmp_path / "saved.json").predict(shape(scores[:5]))
    assert again.values == pytest.approx(verdicts.values[:5])
