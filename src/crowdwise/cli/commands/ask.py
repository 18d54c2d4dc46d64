"""`crowdwise ask`."""

from __future__ import annotations

from crowdwise.cli import options
from crowdwise.core.arguments import gathered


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
    item: options.Item = None,
    encoding: options.Encoding = None,
    seed: options.Seed = 0,
) -> None:
    """Put questions to models, and record their answers.

    \b
    Examples:
      crowdwise ask mail.csv -m ollama:llama3.2 -m openai:gpt-4.1-mini \\
          --prompt "Is this spam? {body}" --choices yes,no -o answers.csv
      crowdwise ask papers.csv --panel panel.toml --scale 1 10 --dry-run
    """
    from crowdwise.api.asking.campaign import Campaign
    from crowdwise.api.asking.survey import Survey, Wording
    from crowdwise.cli.asking import collect, show_estimate
    from crowdwise.core.storage import check_outputs
    from crowdwise.files import check_table_path, read_questions, write_answers
    from crowdwise.report.terminal import show_notices

    check_outputs(output, inputs=[questions, panel])
    check_table_path(output)
    wording = gathered(Wording, locals())
    survey = Survey.of(read_questions(questions, item=item, encoding=encoding), models, wording)
    if dry_run:
        show_estimate(survey, cache, batch=batch, budget=budget)
        return
    answers = collect(Campaign(survey, budget=budget, cache=cache, batch=batch), output)
    write_answers(answers, output)
    show_notices(answers.notices)
