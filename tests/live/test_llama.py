"""Against llama.cpp's real server, with SmolLM2-135M-Instruct."""

import subprocess
import sys
from pathlib import Path

import pytest

import crowdwise
from crowdwise.models.messages import Request
from tests.models.test_client import complete
from tests.support.llama_server import llama_server

pytestmark = pytest.mark.live
ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def model():
    gguf = ROOT / "build/smollm2-135m.gguf"
    if not gguf.exists():
        convert = [
            sys.executable,
            ROOT / "scripts/to_gguf.py",
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            gguf,
        ]
        subprocess.run(convert, check=True)
    with llama_server(gguf, context=512) as url:
        yield f"openai:smol@{url}"


def test_ask_with_a_schema_and_then_from_the_cache(cli, model):
    Path("q.csv").write_text("question\nIs snow white?\nIs the sea made of sand?\n")
    command = (
        "ask",
        "q.csv",
        "-m",
        model,
        "--choices",
        "yes,no",
        "--structured",
        "--max-tokens",
        40,
        "--temperature",
        0,
    )
    first, again = cli(*command), cli(*command)
    assert first.status == 0
    assert first.table["value"].is_in(["yes", "no"]).sum() == 2
    assert again.out == first.out
    assert "Made 0 calls" in again.err


def test_a_prefix_is_truly_continued(model):
    request = Request.of(
        "What is the capital of France?",
        prefill="The capital of France is",
        temperature=0,
        max_tokens=3,
        logprobs=5,
    )
    (reply,), _ = complete(model, [request])
    assert reply.text.split()[0].strip(".,") == "Paris"
    assert len(reply.logprobs[0].top) == 5


def test_a_question_that_is_too_long_is_a_blank_and_not_silently_cut(model):
    answers = crowdwise.ask(
        ["Is snow white?", "word " * 2000],
        model,
        choices="yes,no",
        structured=True,
        max_tokens=40,
        temperature=0,
    )
    assert answers.to_polars()["value"].is_null().to_list() == [False, True]
    assert "1 rejected by the provider" in " ".join(answers.notices)


def test_solve_keeps_within_its_tokens(model):
    table = crowdwise.solve(
        ["What is 2 + 3?"], model, samples=4, meta=1, tokens=900, max_tokens=40
    ).to_polars()
    assert table["samples"][0] >= 1
    assert 0 < table["tokens"][0] <= 900
