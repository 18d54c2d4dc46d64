"""`crowdwise audit`."""

from __future__ import annotations

import json
from typing import Annotated

from typer import Option

from crowdwise.cli import options
from crowdwise.core.errors import InputError
from crowdwise.core.storage import check_outputs

Methods = Annotated[
    str | None, Option(metavar="A,B", help="The methods to compare. Default: a few usual ones.")
]
Groups = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="Compare the errors across this column's groups. Repeatable."),
]
People = Annotated[
    str | None,
    Option(metavar="A,B", help="The sources who are people: can the others stand in for one?"),
]
Explain = Annotated[
    bool, Option("--explain", help="For forecasts, find a short formula for the combiner.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON instead of text.")]


def command(
    answers: options.AnswerFiles,
    truth: options.Truth = None,
    no_truth: options.NoTruth = False,
    methods: Methods = None,
    metric: options.MetricName = None,
    group: Groups = None,
    people: People = None,
    explain: Explain = False,
    report: options.Report = None,
    as_json: AsJson = False,
    panel: options.Panel = None,
    cutoffs: options.Cutoffs = None,
    kind: options.KindName = None,
    scale: options.Scale = None,
    item: options.Item = None,
    sources: options.Sources = None,
    ignore: options.Ignore = None,
    layout: options.Layout = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Say who on a panel is good, broken or redundant.

    \b
    Examples:
      crowdwise audit answers.csv --truth truth.csv --report audit.html
      crowdwise audit answers.csv --no-truth --json
      crowdwise audit ratings.csv --group language --people ann,bo,cy
    """
    from crowdwise.api.auditing import audit
    from crowdwise.files import read_answers
    from crowdwise.files.opening import open_table
    from crowdwise.report.progress import working_on
    from crowdwise.report.terminal import plain, show

    if truth is not None and no_truth:
        raise InputError("--truth and --no-truth contradict each other. Drop one.")
    if str(report) == "-":
        raise InputError("--report takes a file name, such as audit.html.")
    check_outputs(report, inputs=[*answers, truth, panel, cutoffs])
    table = read_answers(
        answers,
        item=item,
        sources=options.split_names(sources),
        ignore=options.split_names(ignore) or (),
        layout=layout,
        kind="score" if kind is None and scale is not None else kind,
        groups=group,
        encoding=encoding,
        own_truth=truth is None and not no_truth,
    )
    with working_on("Auditing"):
        found = audit(
            table,
            False if no_truth else truth and open_table(truth, encoding),
            methods=options.split_names(methods),
            group=group,
            people=options.split_names(people),
            explain=explain,
            metric=metric,
            scale=scale,
            cutoffs=cutoffs,
            panel=panel,
            seed=seed,
        )
    if report is not None:
        found.save_report(report)
    if as_json:
        print(json.dumps(found.to_dict(), indent=2, allow_nan=False))
    else:
        found.show()
    if report is not None:
        show([plain(f"Wrote the report to {report}.")])
