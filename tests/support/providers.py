"""Stand-ins for the other providers' dialects, and for batches, built from their specifications."""

import json
import re

from tests.support.chat_server import Call, ChatServer, Raw, error


class _Batches:
    """A batch stays open until `has_ended` is set."""

    has_ended = False

    def _run(self, bodies):
        self.batch = {key: Call("POST", "", {}, b"", body) for key, body in bodies}
        self.submitted = getattr(self, "submitted", 0) + len(self.batch)

    def _results(self, line):
        lines = (
            json.dumps(line(key, self.answer(call))) for key, call in reversed(self.batch.items())
        )
        return Raw(200, "\n".join(lines).encode(), {"content-type": "application/x-jsonl"})


class OpenAIServer(_Batches, ChatServer):
    variable = "OPENAI"

    def respond(self, call):
        if call.path == "/v1/files":
            lines = map(json.loads, re.findall(rb'^\{"custom_id".*', call.data, re.MULTILINE))
            self._run((line["custom_id"], line["body"]) for line in lines)
            return Raw(200, {"id": "file-in", "object": "file"})
        if call.path.startswith("/v1/batches"):
            status = "completed" if self.has_ended else "in_progress"
            return Raw(200, {"id": "batch-1", "status": status, "output_file_id": "file-out"})
        if call.path == "/v1/files/file-out/content":
            return self._results(
                lambda key, raw: {
                    "custom_id": key,
                    "response": {"status_code": raw.status, "body": raw.body},
                }
            )
        return super().respond(call)


class AnthropicServer(_Batches, ChatServer):
    provider, root, variable = "anthropic", "", "ANTHROPIC"

    def respond(self, call):
        if "anthropic-version" not in call.headers:
            return error(400, "anthropic-version: header is required")
        if call.path == "/v1/messages":
            return self.answer(call) if "max_tokens" in call.body else error(400, "max_tokens")
        if call.path.endswith("/results"):
            return self._results(
                lambda key, raw: {
                    "custom_id": key,
                    "result": {"type": "succeeded", "message": raw.body},
                }
            )
        if call.method == "POST":
            self._run((entry["custom_id"], entry["params"]) for entry in call.body["requests"])
        status = "ended" if self.has_ended else "in_progress"
        return Raw(200, {"id": "msgbatch-1", "processing_status": status})

    def shaped(self, call, say):
        thinking = [{"type": "thinking", "thinking": say.reasoning}] * bool(say.reasoning)
        return {
            "type": "message",
            "content": [*thinking, {"type": "text", "text": say.text}],
            "stop_reason": {"stop": "end_turn", "length": "max_tokens"}[say.finish],
            "usage": {"input_tokens": say.usage[0], "output_tokens": say.usage[1]},
        }


class GoogleServer(ChatServer):
    provider, root = "google", ""

    def respond(self, call):
        route = re.fullmatch(r"/v1beta/models/([^:]+):generateContent", call.path)
        if route is None:
            return error(404, call.path)
        roles = {"user": "user", "model": "assistant"}
        call.body["messages"] = [
            {"role": roles[c["role"]], "content": c["parts"]} for c in call.body["contents"]
        ]
        call.body["max_tokens"] = call.body.get("generationConfig", {}).get("maxOutputTokens")
        call.body["model"] = route[1]
        return self.answer(call)

    def shaped(self, call, say):
        thoughts = len((say.reasoning or "").split())
        parts = [{"text": say.reasoning, "thought": True}] * bool(thoughts) + [{"text": say.text}]
        reason = {"stop": "STOP", "length": "MAX_TOKENS"}[say.finish]
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": reason}],
            "usageMetadata": {
                "promptTokenCount": say.usage[0],
                "candidatesTokenCount": say.usage[1] - thoughts,
                "thoughtsTokenCount": thoughts,
            },
        }


class OllamaServer(ChatServer):
    provider, root = "ollama", ""

    def respond(self, call):
        if call.path == "/api/show":
            return Raw(
                200, {"capabilities": ["completion", *["vision"] * ("vision" in call.model)]}
            )
        call.body["max_tokens"] = call.body["options"].get("num_predict")
        return self.answer(call) if call.path == "/api/chat" else error(404, call.path)

    def shaped(self, call, say):
        return {
            "message": {"role": "assistant", "content": say.text, "thinking": say.reasoning},
            "done_reason": say.finish,
            "prompt_eval_count": say.usage[0],
            "eval_count": say.usage[1],
        }


class DeepSeekServer(ChatServer):
    provider = "deepseek"


class OpenRouterServer(ChatServer):
    provider = "openrouter"
