"""`crowdwise run`."""

from __future__ import annotations

from crowdwise.cli import options
from crowdwise.core.arguments import gathered
from crowdwise.core.errors import InputError


def command(
    questions: options.QuestionFile,
    models: options.Models = None,
    output: options.Output = None,
    prompt: options.Prompt = None,
    system: options.System = None,
    choices: options.Choices = None,
    scale: options.Scale = None,
    kind: options.KindName = None,
    samples: options.Samples = 1,
    budget: options.Dollars = None,
    dry_run: options.DryRun = False,
    batch: options.Batch = False,
    cache: options.CacheFolder = None,
    panel: options.Panel = None,
    temperature: options.Temperature = None,
    max_tokens: options.MaxTokens = None,
    structured: options.Structured = False,
    logprobs: options.Logprobs = False,
    truth: options.Truth = None,
    no_truth: options.NoTruth = False,
    method: options.MethodName = None,
    metric: options.MetricName = None,
    max_error: options.MaxError = None,
    max_loss: options.MaxLoss = None,
    keep: options.Keep = False,
    probabilities: options.Probabilities = False,
    save: options.Save = None,
    using: options.Using = None,
    cutoffs: options.Cutoffs = None,
    with_market: options.WithMarket = False,
    record: options.Record = None,
    report: options.Report = None,
    item: options.Item = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Ask models, combine their answers, and say whether it helped.

    \b
    Examples:
      crowdwise run sample.csv --panel panel.toml --save panel.json --report audit.html
      crowdwise run all.csv --panel panel.toml --using panel.json --max-loss 0.3 -o labels.csv
    """
    from crowdwise.api.asking.campaign import Campaign
    from crowdwise.api.asking.early_stopping import stopping_early
    from crowdwise.api.asking.survey import Survey, Wording
    from crowdwise.cli.asking import collect, show_estimate
    from crowdwise.cli.combining import Combining
    from crowdwise.files import check_table_path, read_questions, write_answers
    from crowdwise.report.terminal import show

    combining = gathered(Combining, locals())
    combining.check([questions], record, report)
    check_table_path(record)
    if max_loss is not None and (batch or max_error is not None):
        other = "--batch" if batch else "--max-error"
        raise InputError(f"{other} needs every answer, and --max-loss skips some. Drop one.")
    saved = combining.saved
    wording = gathered(Wording, locals())
    table = read_questions(questions, item=item, encoding=encoding)
    survey = Survey.of(table, models, wording, fitted=saved)
    strategy = None if max_loss is None else stopping_early(survey, saved, max_loss)
    campaign = Campaign(survey, budget=budget, cache=cache, batch=batch, strategy=strategy)
    combining.check_ahead(campaign.answers())
    if dry_run:
        show_estimate(survey, cache, batch=batch, budget=budget)
        return
    answers = collect(campaign, record)
    if record is not None:
        write_answers(answers, record)
    show([""])
    combining.deliver(combining.verdicts(answers))
    if report is not None:
        combining.write_report(answers, report)
