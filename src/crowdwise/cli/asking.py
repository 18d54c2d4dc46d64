"""What `ask` and `run` share: running a survey, and keeping what there is if it stops short."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path

from crowdwise.api.asking.campaign import Campaign
from crowdwise.api.asking.estimate import estimate
from crowdwise.api.asking.survey import Survey
from crowdwise.core.answers import Answers
from crowdwise.core.errors import Incomplete
from crowdwise.core.wording import counted, listed
from crowdwise.files import write_answers, write_table
from crowdwise.models.budget import dollars
from crowdwise.report.terminal import plain, show, show_notices, show_summary


def collect(campaign: Campaign, record: Path | None) -> Answers:
    """Run it and print the account. The answers of a partial run go to `record` or beside it."""
    try:
        try:
            answers = campaign.run()
        except KeyboardInterrupt:
            raise campaign.incomplete("Interrupted.") from None
    except Incomplete as stop:
        show_summary(campaign.summary())
        so_far: Answers = stop.partial
        show_notices(so_far.notices)
        if record is not None and so_far.grid.has_answer.any():
            keep_partial(lambda path: write_answers(so_far, path), record)
        raise
    show_summary(campaign.summary())
    return answers


def keep_partial(write: Callable[[Path], None], path: Path) -> None:
    """A partial result never replaces an existing file, which may be a whole one."""
    if path.is_file():
        ending = "".join(path.suffixes[-2:]) if path.suffix == ".gz" else path.suffix
        path = path.with_name(f"{path.name.removesuffix(ending)}.partial{ending}")
    write(path)
    show([plain(f"Wrote what there is so far to {path}.")])


def show_estimate(survey: Survey, cache: Path | None, *, batch: bool, budget: float | None) -> None:
    table = estimate(survey, cache, batch=batch)
    write_table(table, None)
    likely, at_most = float(table["dollars"].sum()), float(table["dollars_at_most"].sum())
    tokens = int((table["input_tokens"] + table["output_tokens"]).sum())
    cost = f", for about {dollars(likely)}" if likely else ""
    calls = counted(int(table["calls"].sum()), "call")
    show_summary(f"This would make {calls} of about {tokens:,} tokens in all{cost}.")
    notices = list(survey.notices)
    if at_most:
        notices.append(
            f"A model that thinks first writes far more: up to {dollars(at_most)} if every reply "
            "reaches --max-tokens. Follow-up turns are extra."
        )
    if unknown := table.filter(table["dollars"].is_null())["model"].to_list():
        notices.append(f"The price of {listed(unknown)} is unknown. Give it in panel.toml.")
    if budget is not None and likely > budget:
        notices.append(f"The budget of {dollars(budget)} would probably run out.")
    show_notices(notices)
