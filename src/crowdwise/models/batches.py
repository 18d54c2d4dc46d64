"""Half-price batches: submit what the cache lacks, and collect it in a later run."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from crowdwise.models import prices
from crowdwise.models.client import Client, worst_cost
from crowdwise.models.failures import CallFailed, Fault
from crowdwise.models.line import Line
from crowdwise.models.messages import Request
from crowdwise.models.model import Model
from crowdwise.models.providers.base import BatchProvider
from crowdwise.models.running import to_the_end

# Below the providers' limits of 50,000 requests and 200 MB.
_MOST_REQUESTS = 40_000
_MOST_BYTES = 100_000_000


@dataclass
class Batching:
    """Where one model's requests stand, by their keys."""

    waiting: set[str] = field(default_factory=set)
    unsent: set[str] = field(default_factory=set)
    """Those that were meant for a batch, and that the budget or a failure kept out of it."""
    rejected: dict[str, str] = field(default_factory=dict)
    """Why the provider turned each down, in this collection."""
    over_budget: int = 0
    failure: str = ""


async def collect(client: Client, model: Model, requests: Iterable[Request]) -> Batching:
    """Store the replies of the batches that have ended.

    The budget counts these and the ones still to come, or each look would spend it afresh.
    """
    line, state = client.lines[model.alias], Batching()
    missing = _missing(client, model, requests)
    batched = {key: request for key, request in missing if client.cache.batch_of(key)}
    for batch in sorted(filter(None, set(map(client.cache.batch_of, batched)))):
        try:
            await _collect(client, line, batch, state)
        except CallFailed as failure:
            state.failure = line.explained(failure)
            # Rejected or gone, it will never end. After any other fault it is still paid for.
            if failure.fault is Fault.REQUEST or str(failure).startswith("HTTP 404"):
                client.cache.forget_batch(batch)
    for key, request in batched.items():
        if client.cache.batch_of(key):
            state.waiting.add(key)
            client.budget.charge(_worst(client, model, request))
    return state


async def submit(
    client: Client, model: Model, requests: Iterable[Request], state: Batching
) -> None:
    """Submit the requests that lack a reply. No ordinary call may be in flight."""
    line, fresh = client.lines[model.alias], {}
    for key, request in _missing(client, model, requests):
        if client.cache.batch_of(key):
            state.waiting.add(key)
        elif key not in state.rejected:
            fresh[key] = request
    state.unsent = set(fresh)
    if state.failure:
        return

    async def send(part: dict[str, Request]) -> None:
        client.cache.note_batch(await _provider(line).submit(part), part)
        state.waiting.update(part)
        state.unsent.difference_update(part)

    try:
        for part in _in_parts(_affordable(client, line, fresh, state)):
            await to_the_end(send(part))  # Without its id, a batch is paid for and lost.
    except CallFailed as failure:
        state.failure = line.explained(failure)


def _missing(
    client: Client, model: Model, requests: Iterable[Request]
) -> Iterator[tuple[str, Request]]:
    for request in requests:
        if client.cache.get(key := client.key(model, request)) is None:
            yield key, client.prepared(model, request)


def _provider(line: Line) -> BatchProvider:
    assert isinstance(line.provider, BatchProvider)
    return line.provider


async def _collect(client: Client, line: Line, batch: str, state: Batching) -> None:
    if not await _provider(line).has_ended(batch):
        return
    async for key, result in _provider(line).results(batch):
        if not isinstance(result, CallFailed):
            reply = line.completed(result, prices.BATCH_DISCOUNT)
            client.cache.put(key, line.model, reply)
            client.budget.charge(reply.cost or 0.0)
            line.spend.add(reply)
        elif result.fault not in (Fault.TRANSIENT, Fault.RATE_LIMIT, Fault.ACCOUNT):
            state.rejected[key] = line.explained(result)
    client.cache.forget_batch(batch)


def _worst(client: Client, model: Model, request: Request) -> float:
    if client.budget.dollars is None:
        return 0.0
    return worst_cost(model, request) * prices.BATCH_DISCOUNT


def _affordable(
    client: Client, line: Line, requests: dict[str, Request], state: Batching
) -> Iterator[tuple[str, Request]]:
    """A batch can't be stopped halfway, so the budget is charged for its worst case."""
    for key, request in requests.items():
        if client.budget.covers(worst := _worst(client, line.model, request)):
            client.budget.charge(worst)
            yield key, line.trimmed(request)[0]
        else:
            state.over_budget += 1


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
