"""Real logs of other tools, checked against their own raw JSON."""

import json
from pathlib import Path

import pytest

import crowdwise


def lines_of(path):
    return [json.loads(line) for line in path.read_text().split("\n") if line]


def values(path, **options):
    table = crowdwise.read(path, **options).to_polars()
    return {
        (str(item), source): value
        for item, source, value in table.select("item", "source", "value").rows()
    }


def test_lm_eval_takes_the_likeliest_option(data):
    (path,) = (data / "logs/lm_eval/Qwen__Qwen3-8B").iterdir()
    likeliest = [
        max(range(len(row["filtered_resps"])), key=lambda n: float(row["filtered_resps"][n][0]))
        for row in lines_of(path)
    ]
    found = values(path, kind="label")
    assert [int(value) for value in found.values()] == likeliest
    assert {source for _, source in found} == {"Qwen/Qwen3-8B"}


def test_inspect_logs_are_joined_by_item_and_c_is_no_answer(data):
    paths = [data / "logs/inspect" / name for name in ("arc_qwen.json", "arc_sonnet.json")]
    expected = {
        (str(sample["id"]), log["eval"]["model"]): next(iter(sample["scores"].values()))["answer"]
        for log in (json.loads(path.read_text()) for path in paths)
        for sample in log["samples"]
    }
    assert values(paths) == expected


@pytest.mark.parametrize(
    ("name", "rows", "sources"), [("popularity_epochs.eval", 4, 1), ("retry_zstd.eval", 1, 1)]
)
def test_inspect_archives(data, name, rows, sources):
    answers = crowdwise.read(data / "logs/inspect" / name)
    assert (len(answers.to_polars()), len(answers.sources)) == (rows, sources)


def test_batches_leave_out_thinking_and_keep_failures_as_blanks(data):
    rows = lines_of(data / "logs/anthropic_batch/thinking.jsonl")
    expected = [row["result"]["message"]["content"][-1]["text"].strip() for row in rows]
    failed = {"custom_id": "lost", "result": {"type": "expired"}}
    Path("results").write_text("\n".join(map(json.dumps, [*rows, failed])))
    assert list(values("results", kind="text").values()) == [*expected, None]


def test_openai_batches(data):
    path = data / "logs/openai_batch/chat_completions.jsonl"
    bodies = {row["custom_id"]: row["response"]["body"] for row in lines_of(path)}
    expected = {
        (key, body["model"]): body["choices"][0]["message"]["content"].strip()
        for key, body in bodies.items()
    }
    assert values(path, kind="text") == expected


@pytest.mark.parametrize(
    ("name", "items", "sources", "truths"),
    [
        ("promptfoo/v3_two_prompts.json", 4, 2, 0),
        ("label_studio/sentiment.json", 1, 1, 0),
        ("helm", 10, 1, 10),
    ],
)
def test_shapes(data, name, items, sources, truths):
    answers = crowdwise.read(data / "logs" / name)
    assert (len(answers), len(answers.sources), answers.has_truth.sum()) == (items, sources, truths)
