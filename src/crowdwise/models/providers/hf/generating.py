"""Writing replies, each with its own seed, temperature and length, in one batch."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import log
from statistics import fmean
from typing import Any

import torch
import transformers

from crowdwise.models.messages import Reply, Request, Stop, Token
from crowdwise.models.providers.hf.network import Network

_DEFAULT_MAX_TOKENS = 512


@dataclass
class _Draft:
    """One reply as it is written. Its own generator makes it the same in any batch."""

    network: Network
    request: Request
    limit: int
    ends: set[int]
    generator: Any
    ids: list[int] = field(default_factory=list)
    logprobs: list[Token] = field(default_factory=list)
    certainties: list[float] = field(default_factory=list)
    stop: Stop | None = None

    def choose(self, logits: Any) -> int:
        if self.stop is not None:
            return self.network.pad
        temperature = 1.0 if self.request.temperature is None else self.request.temperature
        if temperature:
            chances = (logits / temperature).softmax(-1)
            token = int(torch.multinomial(chances, 1, generator=self.generator))
        else:
            token = int(logits.argmax())
        self.ids.append(token)
        if token in self.ends:
            self.stop = Stop.END
            return token
        if self.request.logprobs is not None:
            logprobs = logits.log_softmax(-1)
            top = tuple(logprobs.topk(self.request.logprobs).values.tolist())
            self.logprobs.append(Token(self._decoded([token]), float(logprobs[token]), top))
            self.certainties.append(-float(logprobs.clamp(min=-100).mean()) - log(len(logprobs)))
        if any(stop in self._decoded(self.ids[-len(stop) - 1 :]) for stop in self.request.stop):
            self.stop = Stop.END
        elif len(self.ids) >= self.limit:
            self.stop = Stop.LENGTH
        return token

    def reply(self, prompt: list[int]) -> Reply:
        text = self._decoded(self.ids)
        for stop in self.request.stop:
            text = text.partition(stop)[0]
        return Reply(
            text,
            self.stop or Stop.LENGTH,
            input_tokens=len(prompt),
            output_tokens=len(self.ids),
            logprobs=tuple(self.logprobs),
            self_certainty=fmean(self.certainties) if self.certainties else None,
        )

    def _decoded(self, ids: list[int]) -> str:
        return str(self.network.tokenizer.decode(ids, skip_special_tokens=True))


def generate(network: Network, prompts: list[list[int]], requests: list[Request]) -> list[Reply]:
    module = network.module
    known_ends = module.generation_config.eos_token_id
    ends = set(known_ends if isinstance(known_ends, list) else [known_ends])
    ends = (ends | {network.tokenizer.eos_token_id}) - {None}
    drafts = []
    for prompt, request in zip(prompts, requests, strict=True):
        generator = torch.Generator(module.device)
        generator.manual_seed(request.sample_seed or generator.seed())
        limit = min(request.max_tokens or _DEFAULT_MAX_TOKENS, network.context - len(prompt))
        drafts.append(_Draft(network, request, limit, ends, generator))

    def choose(_: Any, logits: Any) -> Any:
        chosen = [draft.choose(row.float()) for draft, row in zip(drafts, logits, strict=True)]
        forced = torch.full_like(logits, -torch.inf)
        forced[range(len(drafts)), chosen] = 0
        return forced

    def is_done(*_: Any, **__: Any) -> Any:
        done = [draft.stop is not None or network.abandoned.is_set() for draft in drafts]
        return torch.tensor(done, device=module.device)

    module.generate(
        **network.padded(prompts),
        do_sample=False,
        num_beams=1,
        repetition_penalty=1.0,
        max_new_tokens=max(draft.limit for draft in drafts),
        pad_token_id=network.pad,
        logits_processor=transformers.LogitsProcessorList([choose]),
        stopping_criteria=transformers.StoppingCriteriaList([is_done]),
    )
    return [draft.reply(prompt) for draft, prompt in zip(drafts, prompts, strict=True)]
