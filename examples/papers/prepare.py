"""Make a table of papers' texts from a folder of PDFs, without who wrote them or where.

    python examples/papers/prepare.py FOLDER papers.csv

It goes by the usual layout of a paper, so read a few of the texts before you rely on it.
"""

import re
import sys
from pathlib import Path

import polars as pl
from pypdf import PdfReader


def _heading(words: str) -> re.Pattern[str]:
    return re.compile(rf"^[\d. ]*(?:{words})\b", re.IGNORECASE | re.MULTILINE)


ABSTRACT = _heading("a ?bstract|introduction")
ENDING = _heading("acknowledge?ments?|author contributions|references$|bibliography$")
NAME = re.compile(r"\b[A-Z][^\W\d_]+(?:[ -][A-Z][^\W\d_]*\.?){1,3}")
GIVEAWAY = re.compile(
    r"^.*(?:@\w+\.\w|correspond(?:ing|ence)\b|equal contribution|published as|under review).*$|https?://\S+",
    re.IGNORECASE | re.MULTILINE,
)


def anonymous(text: str) -> str | None:
    """The first line, and the body from the abstract on. None if there is no abstract."""
    if (start := ABSTRACT.search(text)) is None:
        return None
    title, _, authors = GIVEAWAY.sub("", text[: start.start()]).strip().partition("\n")
    body = GIVEAWAY.sub("", ENDING.split(text[start.start() :])[0])
    for name in sorted(set(NAME.findall(authors)), key=len, reverse=True):
        body = body.replace(name, "[removed]")
    return f"{title}\n\n{body.strip()}"


def main(folder: str, table: str) -> None:
    rows = []
    for path in sorted(Path(folder).glob("*.pdf")):
        if text := anonymous("\n".join(page.extract_text() for page in PdfReader(path).pages)):
            rows.append((path.stem, text))
        else:
            print(f"Left out {path}: it has no abstract, or is a scan.", file=sys.stderr)
    pl.DataFrame(rows, ["item", "paper"], orient="row").write_csv(table)


if __name__ == "__main__":
    main(*sys.argv[1:])
