"""Half-price batches: submit what the cache lacks, and collect it in a later run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from crowdwise.models import prices
from crowdwise.models.client import Client, with_defaults, worst_cost
from crowdwise.models.failures import CallFailed, Fault
from crowdwise.models.line import Line
from crowdwise.models.messages import DEFAULT_MAX_TOKENS, Request
from crowdwise.models.model import Model
from crowdwise.models.providers.base import BatchProvider

# Below the providers' limits of 50,000 requests and 200 MB.
_MOST_REQUESTS = 40_000
_MOST_BYTES = 100_000_000


@dataclass
class Batching:
    """Where one model's requests stand."""

    waiting: int = 0
    over_budget: int = 0
    rejected: set[str] = field(default_factory=set)
    """The keys of requests that the provider turned down in this collection."""


async def advance(client: Client, model: Model, requests: Iterable[Request]) -> Batching:
    """Store the replies of batches that have ended, and submit the requests that still lack one."""
    line, state = client.lines[model.alias], Batching()
    keyed = ((client.key(model, request), request) for request in requests)
    missing = {key: request for key, request in keyed if client.cache.get(key) is None}
    try:
        for batch in sorted({batch for key in missing if (batch := client.cache.batch_of(key))}):
            await _collect(client, line, batch, state)
        fresh = {}
        for key, request in missing.items():
            if client.cache.batch_of(key):
                state.waiting += 1
            elif key not in state.rejected and client.cache.get(key) is None:
                fresh[key] = request
        for part in _in_parts(_affordable(client, line, fresh, state)):
            client.cache.note_batch(await _provider(line).submit(part), part)
            state.waiting += len(part)
    except CallFailed as failure:
        raise CallFailed(line.explained(failure), failure.fault) from None
    return state


def _provider(line: Line) -> BatchProvider:
    assert isinstance(line.provider, BatchProvider)
    return line.provider


async def _collect(client: Client, line: Line, batch: str, state: Batching) -> None:
    try:
        if not await _provider(line).has_ended(batch):
            return
    except CallFailed as failure:
        if failure.fault in (Fault.REQUEST, Fault.MODEL):  # Rejected, or gone: it will never end.
            client.cache.forget_batch(batch)
        raise
    async for key, result in _provider(line).results(batch):
        if not isinstance(result, CallFailed):
            reply = line.completed(result, prices.BATCH_DISCOUNT)
            client.cache.put(key, line.model, reply)
            line.spend.add(reply)
        elif result.fault is Fault.REQUEST:
            state.rejected.add(key)
    client.cache.forget_batch(batch)


def _affordable(
    client: Client, line: Line, requests: dict[str, Request], state: Batching
) -> Iterator[tuple[str, Request]]:
    """A batch can't be stopped halfway, so the budget is charged for its worst case."""
    for key, request in requests.items():
        request = with_defaults(line.model, request)
        if client.budget.dollars is not None:
            request = replace(request, max_tokens=request.max_tokens or DEFAULT_MAX_TOKENS)
            worst = worst_cost(line.model, request) * prices.BATCH_DISCOUNT
            if not client.budget.covers(worst):
                state.over_budget += 1
                continue
            client.budget.charge(worst)
        yield key, line.trimmed(request)[0]


def _in_parts(requests: Iterable[tuple[str, Request]]) -> Iterator[dict[str, Request]]:
    part: dict[str, Request] = {}
    size = 0
    for key, request in requests:
        part[key] = request
        size += 2 * request.text_bytes + sum(len(f.data) * 4 // 3 for f in request.attachments)
        if len(part) == _MOST_REQUESTS or size > _MOST_BYTES:
            yield part
            part, size = {}, 0
    if part:
        yield part
