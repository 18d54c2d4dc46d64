"""`crowdwise combine`."""

from __future__ import annotations

from crowdwise.cli import options


def command(
    answers: options.AnswerFiles,
    truth: options.Truth = None,
    no_truth: options.NoTruth = False,
    method: options.MethodName = None,
    metric: options.MetricName = None,
    max_error: options.MaxError = None,
    output: options.Output = None,
    keep: options.Keep = False,
    probabilities: options.Probabilities = False,
    save: options.Save = None,
    using: options.Using = None,
    cutoffs: options.Cutoffs = None,
    with_market: options.WithMarket = False,
    kind: options.KindName = None,
    scale: options.Scale = None,
    item: options.Item = None,
    sources: options.Sources = None,
    ignore: options.Ignore = None,
    layout: options.Layout = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Combine answers into one per item, and say whether it helped.

    \b
    Examples:
      crowdwise combine answers.csv -o labels.csv
      crowdwise combine answers.csv --truth truth.csv --save panel.json -o labels.csv
      crowdwise combine new.csv --using panel.json --keep -o new-labels.xlsx
    """
    from crowdwise.cli.combining import Combining
    from crowdwise.files import read_answers

    combining = Combining(
        truth=truth,
        no_truth=no_truth,
        kind=kind,
        method=method,
        metric=metric,
        scale=scale,
        max_error=max_error,
        seed=seed,
        output=output,
        keep=keep,
        probabilities=probabilities,
        save=save,
        using=using,
        cutoffs=cutoffs,
        with_market=with_market,
    )
    combining.check(answers)
    table = read_answers(
        answers,
        item=item,
        sources=options.split_names(sources),
        ignore=options.split_names(ignore) or (),
        layout=layout,
        kind=combining.stated_kind,
        encoding=encoding,
        own_truth=combining.truth_argument is None,
        classes=combining.saved.classes if combining.saved else (),
    )
    combining.deliver(combining.verdicts(table))
