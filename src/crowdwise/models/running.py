"""Running many calls: from ordinary code, from a notebook, and in bounded memory."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

T = TypeVar("T")


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """`asyncio.run`, which also works where a loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        return _run_in_thread(work)
    return asyncio.run(work)


def _run_in_thread(work: Coroutine[Any, Any, T]) -> T:
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(loop.run_until_complete(task))
        except BaseException as error:
            outcome.set_exception(error)
        finally:
            loop.run_until_complete(loop.shutdown_asyncgens())
            loop.close()

    thread = threading.Thread(target=run, name="crowdwise")
    thread.start()
    try:
        return outcome.result()
    except KeyboardInterrupt:
        # Otherwise an interrupted cell would go on spending in the background.
        with suppress(RuntimeError):
            loop.call_soon_threadsafe(task.cancel)
        raise
    finally:
        thread.join()


async def together(jobs: Iterable[Coroutine[Any, Any, T]]) -> list[T]:
    """Every job's result. The first error cancels the rest and is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except BaseExceptionGroup as errors:
        first = errors.exceptions[0]
        raise first from first.__cause__
    return [task.result() for task in tasks]


async def to_the_end(job: Coroutine[Any, Any, T]) -> T:
    """A cancellation waits for this job. A second Ctrl-C doesn't."""
    task = asyncio.create_task(job)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.gather(task, return_exceptions=True)
        raise


async def for_each(
    items: Iterable[T], work: Callable[[T], Awaitable[object]], *, width: int
) -> None:
    """Do `work` on `width` items at a time, taking them from the iterable only as needed."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)
            await asyncio.sleep(0)  # A run of cache hits never yields, and would ignore Ctrl-C.

    await together(worker() for _ in range(width))
