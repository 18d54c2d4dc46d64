import os
import signal
import time
from pathlib import Path

import pytest

from tests.support import providers
from tests.support.chat_server import ChatServer, Say, error

LIVE = ("ask", "q.csv", "--panel", "panel.toml", "--choices", "yes,no", "--max-tokens", 2)
BATCH = (*LIVE, "--batch")
PRICE = "price = { input = 0, output = 1e5 }"
"""A reply costs at most $0.20, or $0.10 in a batch."""


@pytest.fixture(params=[providers.OpenAIServer, providers.AnthropicServer])
def server(request, monkeypatch):
    Path("q.csv").write_text("question\ngood one\nbad one\n")
    with request.param(lambda call: Say("yes" if "good" in call.prompt else "no")) as server:
        Path("panel.toml").write_text(f'[models.m]\nmodel = "{server.provider}:m"\n{PRICE}\n')
        monkeypatch.setenv(f"{server.variable}_BASE_URL", server.url)
        monkeypatch.setenv(f"{server.variable}_API_KEY", "key-for-tests")
        yield server


@pytest.mark.parametrize("later", [BATCH, LIVE], ids=["with the flag", "without"])
def test_a_batch_is_submitted_once_and_collected_at_half_price(server, cli, later):
    assert (cli(*BATCH).status, cli(*later).status) == (3, 3)
    server.has_ended = True
    collected = cli(*later)
    assert (collected.status, server.submitted, len(server.calls)) == (0, 2, 2)
    assert collected.table.select("value", "cost").rows() == [("yes", "0.05"), ("no", "0.05")]


def test_looking_again_does_not_spend_the_budget_again(server, cli):
    assert [cli(*BATCH, "--budget", 0.15).status for _ in range(2)] == [3, 3]
    assert server.submitted == 1


def test_a_batch_and_ordinary_calls_share_one_budget(server, cli):
    with ChatServer(lambda call: time.sleep(0.2) or Say("yes", usage=(0, 2))) as other:
        panel = Path("panel.toml")
        panel.write_text(f'[models.a]\nmodel = "{other.model()}"\n{PRICE}\n{panel.read_text()}')
        cli(*BATCH, "--budget", 0.45)
    assert (server.submitted, len(other.calls)) == (2, 1)


def test_a_batch_is_not_lost_to_ctrl_c_as_it_is_submitted(server, cli):
    respond = server.respond

    def interrupted(call):
        if call.path.endswith("/batches"):
            os.kill(os.getpid(), signal.SIGINT)
            time.sleep(0.2)
        return respond(call)

    server.respond = interrupted
    assert "Interrupted" in cli(*BATCH).err
    server.respond = respond
    assert (cli(*BATCH).status, server.submitted) == (3, 2)


@pytest.mark.parametrize(("status", "submitted"), [(403, 2), (503, 2), (404, 4)])
def test_only_a_batch_that_is_gone_is_submitted_again(server, cli, status, submitted):
    cli(*BATCH)
    respond, server.respond = server.respond, lambda call: error(status)
    assert f"HTTP {status}" in cli(*BATCH).err
    server.respond = respond
    assert (cli(*BATCH).status, server.submitted) == (3, submitted)


@pytest.mark.parametrize("server", [providers.OpenAIServer], indirect=True)
def test_a_rejection_in_a_batch_is_a_blank_with_its_reason(server, cli):
    cli(*BATCH)
    server.has_ended = True
    server.script = lambda call: "yes" if "good" in call.prompt else error(400, "Too long")
    done = cli(*BATCH)
    assert (done.status, done.table["value"].to_list()) == (0, ["yes", None])
    assert "HTTP 400: Too long" in " ".join(done.err.split())
