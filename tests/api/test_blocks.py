"""Large tables are worked on in blocks of rows, which must change nothing."""

import numpy as np
import pytest

import crowdwise
from tests.support.panels import forecast_panel, label_panel, score_panel


@pytest.mark.parametrize(
    "votes",
    [label_panel(classes=3, blank=0.2)[0], score_panel(blank=0.2)[0], forecast_panel(blank=0.2)[0]],
    ids=["labels", "scores", "probabilities"],
)
def test_the_size_of_a_block_changes_nothing(votes, monkeypatch):
    def combined():
        verdicts = crowdwise.combine(votes)
        return verdicts.to_polars(probabilities=verdicts.classes is not None), verdicts.summary

    table, summary = combined()
    monkeypatch.setattr("crowdwise.core.ballots._BLOCK", 35)
    monkeypatch.setattr("crowdwise.core.grid._BLOCK", 35)
    table_in_blocks, summary_in_blocks = combined()
    np.testing.assert_allclose(table_in_blocks.to_numpy(), table.to_numpy())
    assert summary_in_blocks == summary
