"""Each provider's real SDK, against a stand-in on loopback."""

import base64
import json
from pathlib import Path

import polars as pl
import pytest
from pypdf import PdfWriter

import crowdwise
from crowdwise.models.failures import ModelDown
from crowdwise.models.messages import Request, Stop
from tests.models.test_client import complete
from tests.support import providers
from tests.support.chat_server import Say, error, in_turn

SERVERS = [
    providers.OpenAIServer,
    providers.AnthropicServer,
    providers.GoogleServer,
    providers.OllamaServer,
    providers.DeepSeekServer,
    providers.OpenRouterServer,
]
PNG = b"\x89PNG\r\n\x1a\n" + b"pixels" * 3
every_provider = pytest.mark.parametrize("make", SERVERS)


@every_provider
def test_thinking_is_counted_and_kept_out_of_the_answer(make):
    with make(lambda call: Say("It is no", reasoning="surely yes")) as server:
        requests = [Request.of("one two", system="Be brief"), Request.of("one two", max_tokens=2)]
        (whole, cut), _ = complete(server.model(), requests)
    assert (whole.text, whole.reasoning, whole.output_tokens) == ("It is no", "surely yes", 5)
    assert (whole.stop, cut.stop, cut.text) == (Stop.END, Stop.LENGTH, "It is")
    assert sum(b"Be brief" in call.data for call in server.calls) == 1


@every_provider
def test_an_overload_is_retried_and_a_wrong_key_is_not(make):
    with make(in_turn(error(503), error(429), "fine")) as server:
        (reply,), _ = complete(server.model(), [Request.of("a")])
    assert (reply.text, len(server.calls)) == ("fine", 3)
    with make(lambda call: error(401, "Invalid API key")) as server:
        (failure,), _ = complete(server.model(), [Request.of("b")])
    assert isinstance(failure, ModelDown)
    assert len(server.calls) == 1


@pytest.mark.parametrize("make", [server for server in SERVERS if server.provider != "deepseek"])
def test_a_schema_and_an_image_reach_the_provider(make):
    Path("cat.png").write_bytes(PNG)
    with make(lambda call: json.dumps({"answer": "tabby"})) as server:
        questions = pl.DataFrame({"image": ["cat.png"]})
        answers = crowdwise.ask(
            questions,
            server.model("vision"),
            prompt="Which? {image}",
            choices="tabby,other",
            structured=True,
        )
    assert answers.to_polars()["value"].to_list() == ["tabby"]
    sent = json.dumps(server.calls[0].body)
    assert base64.b64encode(PNG).decode() in sent
    assert '"enum": ["tabby", "other"]' in sent
    assert "cat.png" not in sent


def test_a_model_that_cannot_take_a_pdf_is_named_before_any_call():
    writer = PdfWriter()
    writer.add_blank_page(100, 100)
    writer.write("paper.pdf")
    questions = pl.DataFrame({"question": ["Rate it."], "pdf": ["paper.pdf"]})
    with providers.AnthropicServer(lambda call: "7") as able, providers.OllamaServer() as unable:
        with pytest.raises(crowdwise.InputError, match="blind can't take PDFs"):
            crowdwise.ask(questions, [able.model("able"), unable.model("blind")], scale=(1, 10))
        assert not able.calls
        crowdwise.ask(questions, able.model("able"), scale=(1, 10))
    assert able.calls[0].messages[0]["content"][0]["type"] == "document"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('[models.a]\nmodel = "ollama:x"\nprise = 1', "models.a.prise. Did you mean 'price'"),
        ('[models.a]\nmodel = "ollama:x"\nconcurrency = 0', "models.a.concurrency"),
        ('[models.a]\nmodel = "x"', "models.a.model"),
        ('[models.a]\nmodel = "ollama:x"\nkey_variable = "sk-pasted-key"', "not the key itself"),
        ("models = [", "not valid TOML"),
    ],
)
def test_an_error_in_panel_toml_names_its_key(text, named):
    Path("panel.toml").write_text(text)
    with pytest.raises(crowdwise.InputError, match=named) as refusal:
        crowdwise.ask(["Why?"], panel="panel.toml")
    assert "sk-pasted" not in str(refusal.value)
