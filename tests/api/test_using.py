"""A saved combiner on batches that look unlike the one it was fitted on."""

import numpy as np
import polars as pl
import pytest

import crowdwise
from tests.support.panels import forecast_panel, label_panel, wide

SOURCES = ["a", "b_conf", "c"]
BATCH = pl.DataFrame({"a": ["no"] * 20, "b_conf": ["yes"] * 20, "c": ["yes"] * 20})


@pytest.fixture(scope="module")
def combiner():
    votes = pl.DataFrame({name: ["yes", "no"] for name in SOURCES})
    return crowdwise.combine(crowdwise.read(votes, sources=SOURCES), method="vote").combiner


@pytest.mark.parametrize(
    "others",
    [{}, dict.fromkeys("wxyz", 1), {"model": "gpt", "response": "Hello there"}],
    ids=["alone", "outnumbered", "beside the names of a long table"],
)
def test_the_fitted_sources_are_read_whatever_they_look_like(cli, combiner, others):
    batch = BATCH.with_columns(**{name: pl.lit(cell) for name, cell in others.items()})
    assert combiner.predict(batch).confidence.tolist() == pytest.approx([2 / 3] * 20)
    batch.write_csv("batch.csv")
    combiner.save("c.json")
    assert "3 sources, labels (no and yes); 0 blanks" in (
        cli("combine", "batch.csv", "--using", "c.json").err
    )


def test_answers_keep_the_fitted_spelling():
    votes = label_panel()[0].astype(int)
    values = crowdwise.combine(votes).combiner.predict(votes.astype(bool)).values
    assert values.dtype.kind == "i"


def test_truth_that_the_combiner_cannot_give_is_pointed_out(combiner):
    notices = " ".join(combiner.predict(BATCH.with_columns(truth=pl.lit("maybe"))).notices)
    assert "The truth of 20 items isn't among the fitted labels" in notices
    assert "as blank" not in notices


def test_a_fitted_market_is_used_from_python_too():
    forecasts, truth = forecast_panel()
    table = wide(forecasts, truth, market=0.1 + 0.8 * truth)
    fitted = crowdwise.combine(table, with_market=True)
    np.testing.assert_allclose(fitted.combiner.predict(table).values, fitted.values)
