"""What would stopping early save?"""

from __future__ import annotations

import numpy as np

from crowdwise.analysis.context import Context
from crowdwise.analysis.costs import costs_of
from crowdwise.analysis.figures import difference, percent
from crowdwise.analysis.section import Section, Table, Tone
from crowdwise.analysis.subpanels import choosing_and_scoring
from crowdwise.core.kinds import Kind
from crowdwise.core.method import Known
from crowdwise.core.scoring import score
from crowdwise.methods.cascade import plan, typical_patterns
from crowdwise.methods.fitting import fit

_LIMITS, _SHOWN = (0.1, 0.3, 1.0), 1
_FEWEST = 50


def savings_section(context: Context) -> Section | None:
    problem, metric = context.problem, context.metric
    if context.kind is not Kind.LABEL or len(context.answers) < _FEWEST:
        return None
    if getattr(problem.grid, "sample", None) is not None or problem.grid.n_sources < 3:
        return None
    if (patterns := typical_patterns(problem.data)) is None:
        return None
    is_scored = len(context.truth) >= 2 * _FEWEST
    fitting, scoring = choosing_and_scoring(problem) if is_scored else (problem.known, Known())
    fitted, costs = fit(problem, context.method, fitting), context.shared(costs_of)
    ballots, n_sources = problem.data, problem.grid.n_sources
    prices = np.ones(n_sources) if costs is None else costs.amounts
    full, share = fitted.predict(ballots).chosen, ballots.count / ballots.count.sum()
    found = []
    for limit in _LIMITS:
        cascade = plan(fitted, patterns, limit / 100, prices)
        votes, asked = cascade.replayed(ballots)
        early, lost = fitted.predict(votes).chosen, np.nan
        if len(scoring):
            with_all, with_some = (
                score(metric, x[scoring.rows], scoring.values) for x in (full, early)
            )
            lost = with_all - with_some
        found.append(
            {
                "max_loss": limit,
                "calls": float(share @ asked.sum(axis=1)),
                "saved": float(1 - share @ (asked @ prices) / prices.sum()),
                "changed": float(share @ (early != full)),
                "lost": lost,
            }
        )
    rows = [
        [f"{f['max_loss']:g}", f"{f['calls']:.1f}", percent(f["saved"]), percent(f["changed"])]
        + [difference(metric, -f["lost"])] * is_scored
        for f in found
    ]
    shown, what = found[_SHOWN], "cost saved" if costs else "calls saved"
    headers = ["--max-loss", "calls an item", what, "answers changed", *["points"] * is_scored]
    order = [context.answers.sources[source] for source in cascade.order]
    return Section(
        "early_stopping",
        "What would stopping early save?",
        f"An item would take {shown['calls']:.1f} of {n_sources} calls, and "
        f"{percent(shown['changed'])} of the answers would change.",
        f"Save the combiner for `crowdwise run --using FILE --max-loss {shown['max_loss']:g}`.",
        {"limits": found, "order": order},
        [Table(headers, rows, words=0)],
        notes=[
            "Replayed from these answers. The limit is on the loss that the combiner expects"
            + (f"; the points were measured on {len(scoring):,} items." if is_scored else ".")
        ],
        tone=Tone.GOOD if shown["saved"] > 0.25 else Tone.NEUTRAL,
    )
