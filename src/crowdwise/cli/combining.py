"""What `combine` and `run` share: from answers to written results and a printed verdict."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from crowdwise.api.combiner import Combiner, load
from crowdwise.api.combining import combine
from crowdwise.api.cutoffs import stated_cutoffs, with_panel_cutoffs
from crowdwise.api.forecasts import with_market_source
from crowdwise.core.answers import Answers
from crowdwise.core.errors import InputError
from crowdwise.core.kinds import Kind, Metric
from crowdwise.core.storage import PathLike, check_outputs
from crowdwise.core.verdicts import Verdicts
from crowdwise.files import beside_original, check_table_path, with_truth, write_table
from crowdwise.files.opening import open_table
from crowdwise.methods.calibrated import check_max_error
from crowdwise.methods.registry import find_method
from crowdwise.report.terminal import plain, show, show_summary


@dataclass(frozen=True)
class Combining:
    """The options of `combine`, as typed."""

    truth: Path | None = None
    no_truth: bool = False
    kind: str | None = None
    method: str | None = None
    metric: str | None = None
    scale: tuple[float, float] | None = None
    max_error: float | None = None
    seed: int = 0
    output: Path | None = None
    keep: bool = False
    probabilities: bool = False
    save: Path | None = None
    using: Path | None = None
    cutoffs: Path | None = None
    with_market: bool = False
    panel: Path | None = None
    encoding: str | None = None

    @cached_property
    def saved(self) -> Combiner | None:
        return None if self.using is None else load(self.using)

    @property
    def stated_kind(self) -> Kind | None:
        """The kind, where the options settle it."""
        if self.saved is not None:
            return self.saved.kind
        if self.kind is not None:
            return Kind.parse(self.kind)
        return None if self.scale is None else Kind.SCORE

    @cached_property
    def truth_argument(self) -> Any:
        """A file is opened here, once, since only the command knows its encoding."""
        return False if self.no_truth else self.truth and open_table(self.truth, self.encoding)

    def check(self, inputs: Iterable[PathLike | None], *outputs: PathLike | None) -> None:
        """Refuse what can't work, before anything is read or paid for."""
        if self.truth is not None and self.no_truth:
            raise InputError("--truth and --no-truth contradict each other. Drop one.")
        cutoffs = self.cutoffs
        inputs = [*inputs, self.truth, self.using, self.panel, cutoffs]
        check_outputs(self.output, self.save, *outputs, inputs=inputs)
        stated_cutoffs(cutoffs)
        if self.output is not None:
            check_table_path(self.output)
        if self.saved is None:
            return
        if cutoffs is not None or (self.with_market and "market" not in self.saved.sources):
            flag = "--with-market" if cutoffs is None else "--cutoffs"
            raise InputError(f"{flag} changes a fit, and --using fits nothing. Drop one of them.")
        calibrated = self.saved.calibrated
        for flag, given, stored in (
            ("--kind", self.kind, self.saved.kind),
            ("--method", self.method, self.saved.method),
            ("--metric", self.metric, calibrated.fit.settings.metric),
            ("--scale", self.scale, self.saved.scale),
            ("--max-error", self.max_error, calibrated.max_error),
        ):
            if given not in (None, stored):
                raise InputError(
                    f"With --using, {flag} comes from {self.using} (there: {stored or 'not set'}). "
                    f"Drop {flag}, or fit again without --using."
                )

    def check_kind(self, kind: Kind) -> None:
        """Refuse options that don't apply to answers of this kind."""
        find_method(kind, self.method or "auto")
        Metric.for_kind(kind, self.metric)
        if self.max_error is not None:
            check_max_error(kind, self.max_error)
        if self.probabilities and kind is not Kind.LABEL:
            raise InputError(
                f"--probabilities applies to labels, but these answers are {kind.plural}. "
                "Drop it, or pass --kind label."
            )

    def check_ahead(self, unanswered: Answers) -> None:
        """Refuse now what would otherwise fail once the models had been paid."""
        self.check_kind(unanswered.kind)
        table = with_truth(unanswered, self.truth_argument)
        if self.saved is not None:
            self.saved.check_suits(table)
            return
        if self.with_market:
            with_market_source(table)
        method = find_method(table.kind, self.method or "auto")
        if method.needs_truth and not (table.has_truth & ~table.held_out).any():
            raise InputError(f"The method '{method.name}' needs truth. Add some, or use auto.")

    def verdicts(self, answers: Answers) -> Verdicts:
        answers = with_truth(answers, self.truth_argument)
        self.check_kind(answers.kind)
        if self.saved is not None:
            return self.saved.predict(answers)
        is_forecast = answers.kind is Kind.PROBABILITY
        return combine(
            answers,
            method=self.method or "auto",
            metric=self.metric,
            scale=self.scale,
            max_error=self.max_error,
            cutoffs=with_panel_cutoffs(self.cutoffs, self.panel if is_forecast else None),
            with_market=self.with_market,
            seed=self.seed,
        )

    def deliver(self, verdicts: Verdicts) -> None:
        """Write the results and the combiner, then print the verdict."""
        results = verdicts.to_polars(probabilities=self.probabilities)
        if self.keep:
            results = beside_original(verdicts.answers, results)
        if self.save is not None:
            verdicts.combiner.save(self.save)
        write_table(results, self.output)
        show_summary(verdicts.summary)

    def write_report(self, answers: Answers, path: Path) -> None:
        from crowdwise.api.auditing import audit

        settings: dict[str, Any] = {"metric": self.metric, "scale": self.scale, "seed": self.seed}
        found = audit(
            answers, self.truth_argument, cutoffs=self.cutoffs, panel=self.panel, **settings
        )
        found.save_report(path)
        show([plain(f"Wrote the report to {path}.")])
