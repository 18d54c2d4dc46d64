"""Options that several commands share: how to read answers, and how to combine them."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

AnswerFiles = Annotated[
    list[str],
    Argument(metavar="ANSWERS...", help="Tables or other tools' logs; - is standard input."),
]
Item = Annotated[str | None, Option(metavar="COLUMN", help="The column that names the items.")]
Sources = Annotated[str | None, Option(metavar="A,B", help="Use only these sources.")]
Ignore = Annotated[str | None, Option(metavar="A,B", help="Leave out these columns or sources.")]
Layout = Annotated[
    str | None,
    Option(metavar="wide|long", help="A column for each source, or a row for each answer."),
]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The files' text encoding, if it is guessed wrongly.")
]
KindName = Annotated[
    str | None,
    Option("--kind", metavar="KIND", help="label, score, probability or text. Default: inferred."),
]
Scale = Annotated[
    tuple[float, float] | None, Option(metavar="LOW HIGH", help="The range of the scores.")
]
Truth = Annotated[
    Path | None, Option(metavar="FILE", help="Known answers, with the columns item and truth.")
]
NoTruth = Annotated[bool, Option("--no-truth", help="Ignore the table's own truth column.")]
MethodName = Annotated[
    str | None, Option("--method", metavar="NAME", help="How to combine. Default: auto.")
]
MetricName = Annotated[
    str | None,
    Option(
        "--metric",
        metavar="NAME",
        help="What to aim at: accuracy or balanced-accuracy; mae or mse; brier or log-loss.",
    ),
]
MaxError = Annotated[
    float | None,
    Option(
        metavar="RATE",
        help="Accept as many labels as keeps their error under this rate; mark the rest review.",
    ),
]
Cutoffs = Annotated[
    Path | None,
    Option(metavar="FILE", help="Training cutoffs, with the columns model and cutoff."),
]
Seed = Annotated[int, Option(metavar="N", min=0, help="The same seed gives the same output.")]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        metavar="FILE",
        help="Where to write, in the format of its extension. Default: CSV on standard output.",
    ),
]
Keep = Annotated[bool, Option("--keep", help="Put the input's own columns before the results.")]
Probabilities = Annotated[
    bool, Option("--probabilities", help="Add a column with each class's probability.")
]
Save = Annotated[Path | None, Option(metavar="FILE.json", help="Save the fitted combiner.")]
Using = Annotated[
    Path | None, Option(metavar="FILE.json", help="Apply a saved combiner instead of fitting one.")
]


def split_names(option: str | None) -> list[str] | None:
    """The names in a comma-separated option."""
    return None if option is None else [name.strip() for name in option.split(",") if name.strip()]
