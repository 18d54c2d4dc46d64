"""The study's sets of problems."""

from __future__ import annotations

import json
import random
from pathlib import Path

import polars as pl

from benchmarks import data

PUBLIC = ("math500", "aime2024", "aime2025", "olympiadbench", "gsm8k", "aqua", "humaneval")

# Each has a tempting wrong answer. Made up here, so that no model has seen them with these numbers.
_SHORT = (
    ("A farmer has {big} sheep. All but {a} run away. How many sheep are left?", "a"),
    ("Mia has {big} pens. She has {a} more than Leo. How many pens does Leo have?", "big - a"),
    ("A log is cut into {a} pieces. Each cut takes {b} minutes. How long does it take?", "cuts"),
    ("Sam buys {a} bags of {b} apples and eats {c}. How many apples are left?", "a * b - c"),
    ("Ana is {big}. Her brother is {a} years younger. How old will he be in {b} years?", "age"),
    ("One shirt dries in {a} hours in the sun. How many hours do {b} shirts take at once?", "a"),
)


def short(count: int = 600) -> pl.DataFrame:
    generator, rows = random.Random(0), {}
    while len(rows) < count:
        text, answer = _SHORT[generator.randrange(len(_SHORT))]
        big, a, b, c = generator.randint(12, 40), *(generator.randint(3, 9) for _ in range(3))
        answers = {"a": a, "big - a": big - a, "cuts": (a - 1) * b, "a * b - c": a * b - c}
        rows[text.format(big=big, a=a, b=b, c=c)] = (answers | {"age": big - a + b})[answer]
    return _table(
        [{"question": text, "truth": str(truth)} for text, truth in rows.items()], "short"
    )


def load(name: str) -> pl.DataFrame:
    """A set by name; or your own copy of GPQA's CSV or LiveCodeBench's JSON Lines, by path."""
    if name == "short":
        return short()
    if name in PUBLIC:
        table = pl.read_ndjson(data.folder("problems") / f"{name}.jsonl")
        return table.filter(pl.col("level") == 5) if name == "math500" else table
    return _gpqa(Path(name)) if name.endswith(".csv") else _live_code_bench(Path(name))


def _gpqa(path: Path) -> pl.DataFrame:
    generator, rows = random.Random(0), []
    for row in pl.read_csv(path, infer_schema=False).iter_rows(named=True):
        options = [row["Correct Answer"], *(row[f"Incorrect Answer {n}"] for n in (1, 2, 3))]
        order = generator.sample(range(4), 4)
        lines = [f"{letter}) {options[n].strip()}" for letter, n in zip("ABCD", order, strict=True)]
        rows.append(
            {"question": "\n".join([row["Question"], *lines]), "truth": "ABCD"[order.index(0)]}
        )
    return _table(rows, "gpqa")


def _live_code_bench(path: Path) -> pl.DataFrame:
    """The problems that read standard input, with their public tests."""
    rows = []
    for problem in map(json.loads, path.read_text("utf-8").splitlines()):
        tests = json.loads(problem["public_test_cases"])
        if all(test["testtype"] == "stdin" for test in tests):
            cases = {
                f"{part}s": json.dumps([t[part] for t in tests]) for part in ("input", "output")
            }
            rows.append({"question": problem["question_content"], **cases})
    return _table(rows, "lcb")


def _table(rows: list[dict[str, str]], name: str) -> pl.DataFrame:
    return pl.DataFrame([{"item": f"{name}-{n:03}", **row} for n, row in enumerate(rows)])
