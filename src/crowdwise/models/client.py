"""A request in, a reply out: through the cache, the budget, the rate limits and retries."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, Self
from weakref import WeakValueDictionary

from crowdwise.core.storage import PathLike
from crowdwise.core.wording import listed
from crowdwise.models import prices
from crowdwise.models.budget import Budget
from crowdwise.models.cache import Cache, NoCache, request_key
from crowdwise.models.failures import CallFailed, Fault
from crowdwise.models.gate import Gate
from crowdwise.models.line import Line
from crowdwise.models.messages import DEFAULT_MAX_TOKENS, Reply, Request, Stop
from crowdwise.models.model import Model
from crowdwise.models.retries import Patience


class Client:
    """Calls a panel's models. Use it within one event loop:

        async with Client(models, budget=Budget(tokens=100_000)) as client:
            reply = await client.complete(models[0], Request.of("Why?", seed=0, sample=3))

    Any number of calls may wait at once, and any may be cancelled. `keep_loaded` keeps every
    `hf:` model in memory, for callers that can't ask them one after another.
    """

    def __init__(
        self,
        models: Sequence[Model],
        *,
        cache: PathLike | Literal[False] | None = None,
        budget: Budget | None = None,
        patience: Patience | None = None,
        keep_loaded: bool = False,
    ) -> None:
        self.models = tuple(models)
        self.budget = budget or Budget()
        self.patience = patience or Patience()
        if self.budget.dollars is not None:
            for model in models:
                prices.check_bounded(model)
        gates = {account: _gate(models, account) for account in map(_account, models)}
        self.lines = {
            model.alias: Line(model, gates[_account(model)], self.patience, keep_loaded)
            for model in models
        }
        self.cache = NoCache() if cache is False else Cache(cache)
        self._in_progress: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            for line in self.lines.values():
                await line.close()
        finally:
            self.cache.close()

    @property
    def notices(self) -> list[str]:
        """Settings that were asked for and not sent. A seed is only ever a best effort."""
        return [
            f"{alias} doesn't take {listed(sorted(names))}, so was asked without."
            for alias, line in self.lines.items()
            if (names := line.dropped - {"seed"})
        ]

    def key(self, model: Model, request: Request) -> str:
        """The name under which the cache knows this request."""
        return request_key(model, with_defaults(model, request))

    def prepared(self, model: Model, request: Request) -> Request:
        """The request with the model's own settings, and the cap that a budget needs."""
        request = with_defaults(model, request)
        if self.budget.is_limited and request.max_tokens is None and not request.options:
            return replace(request, max_tokens=DEFAULT_MAX_TOKENS)
        return request

    async def complete(self, model: Model, request: Request) -> Reply:
        """The model's reply, which is in the cache by the time it is returned.

        Raises `BudgetSpent`, or `CallFailed` (`ModelDown` if no other request would work either).
        """
        line, key = self.lines[model.alias], self.key(model, request)
        request = self.prepared(model, request)
        if isinstance(self.cache, NoCache):
            return await self._call(line, key, request)
        # The same request, made twice at once, is paid for once.
        async with self._in_progress.setdefault(key, asyncio.Lock()):
            if (reply := self.cache.get(key)) is None:
                return await self._call(line, key, request)
        # Hold what a call would, so that a token budget ends a rerun where it ended the first.
        async with self.budget.holding(0.0, worst_tokens(model, request)):
            return self._reused(line, reply)

    async def _call(self, line: Line, key: str, request: Request) -> Reply:
        if request.prefill and not line.model.can_prefill:
            raise CallFailed(f"{line.model.alias} can't continue a reply", Fault.REQUEST)
        worst = worst_cost(line.model, request) if self.budget.dollars is not None else 0.0
        attempt, may_be_empty = 0, bool(request.prefill or request.stop or line.model.in_process)
        while True:
            line.check_up()
            progress = line.gate.successes
            async with (
                line.gate.passing(),
                self.budget.holding(worst, worst_tokens(line.model, request)),
            ):
                line.check_up()
                if stored := self.cache.get(key):  # Another run may have asked in the meantime.
                    return self._reused(line, stored)
                sent, dropped = line.trimmed(request)
                sent_at = time.monotonic()
                try:
                    reply = replace(await self._send(line, sent, worst), dropped=dropped)
                except CallFailed as failure:
                    if line.learn_from(failure, sent):
                        continue
                    is_queue = failure.fault is Fault.RATE_LIMIT and line.gate.successes > progress
                    attempt = max(attempt + (not is_queue), 1)
                    wait = self._wait_or_raise(line, failure, attempt)
                    if failure.fault is Fault.RATE_LIMIT:
                        line.gate.throttled(sent_at, wait)
                else:
                    if reply.text.strip() or reply.stop is not Stop.END or may_be_empty:
                        self.cache.put(key, line.model, reply)
                        return reply
                    may_be_empty, wait = True, 0.0
            line.spend.retries += 1
            await asyncio.sleep(wait)

    async def _send(self, line: Line, request: Request, worst: float) -> Reply:
        """One attempt, paid for. Where the charge can't be known, the budget assumes the worst."""
        try:
            reply = await line.send(request)
        except (CallFailed, asyncio.CancelledError) as error:
            if not isinstance(error, CallFailed) or error.maybe_billed:
                self.budget.charge(worst)
            raise
        is_metered = reply.tokens > 0
        if not is_metered:
            written = prices.likely_tokens(len(reply.text) + len(reply.reasoning))
            read = prices.likely_input_tokens(request)
            reply = replace(reply, input_tokens=read, output_tokens=written)
        reply = line.completed(reply)
        self.budget.charge(max(reply.cost or 0.0, 0.0 if is_metered else worst), reply.tokens)
        line.spend.add(reply)
        line.succeeded()
        return reply

    def _reused(self, line: Line, reply: Reply) -> Reply:
        self.budget.charge(0.0, reply.tokens)
        line.spend.cached += 1
        line.dropped.update(reply.dropped)
        return reply

    def _wait_or_raise(self, line: Line, failure: CallFailed, attempt: int) -> float:
        patience, fault = self.patience, failure.fault
        never_up = fault is Fault.UNREACHABLE and not line.gate.successes
        wait = patience.wait(failure, attempt)
        if wait > patience.longest_retry_after:
            failure = CallFailed(f"{failure} (asked to wait {wait:,.0f} s)", Fault.MODEL)
        elif fault in (Fault.TRANSIENT, Fault.RATE_LIMIT, Fault.UNREACHABLE) and attempt < (
            patience.connection_attempts if never_up else patience.attempts
        ):
            return wait
        if fault is Fault.ACCOUNT:
            for other in self.lines.values():
                if other.gate is line.gate:
                    other.give_up(line.explained(failure))
        # The cause is left off because it may hold a key.
        raise line.failed(failure) from None


def with_defaults(model: Model, request: Request) -> Request:
    """The request, with the model's own settings where it has none."""
    if request.options or (model.temperature is None and model.max_tokens is None):
        return request
    return replace(
        request,
        temperature=model.temperature if request.temperature is None else request.temperature,
        max_tokens=request.max_tokens or model.max_tokens,
    )


def worst_tokens(model: Model, request: Request) -> int:
    """What a budget sets aside for this request."""
    return prices.most_input_tokens(model, request) + _most_output_tokens(request)


def worst_cost(model: Model, request: Request) -> float:
    most_input = prices.most_input_tokens(model, request)
    return prices.cost(model, most_input, _most_output_tokens(request)) or 0.0


def _most_output_tokens(request: Request) -> int:
    return 0 if request.options else request.max_tokens or DEFAULT_MAX_TOKENS


def _account(model: Model) -> tuple[object, ...]:
    """Models with the same server and key share their limits."""
    if model.in_process:
        return (model.provider, model.name)
    return model.provider, model.address, model.key_variables


def _gate(models: Sequence[Model], account: tuple[object, ...]) -> Gate:
    """The strictest limits that any of the account's models sets."""
    sharing = [model for model in models if _account(model) == account]
    widths = [model.concurrency for model in sharing if model.concurrency]
    rates = [model.requests_per_minute for model in sharing if model.requests_per_minute]
    return Gate(min(widths, default=sharing[0].service.concurrency), min(rates, default=None))
