"""Reading a service's API politely, so that an interrupted job goes on from where it stopped."""

from __future__ import annotations

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Self

import httpx2

from crowdwise.core.errors import CrowdwiseError, Incomplete
from crowdwise.core.storage import written_whole

_ATTEMPTS, _LONGEST_WAIT = 5, 120.0
_FRESH_FOR = 2 * 86_400


class Session:
    """Replies are kept in `journal` until the job ends well, so that a new job sees new data."""

    first_wait = 0.5

    def __init__(self, journal: Path, on_reply: Callable[[], None] = lambda: None) -> None:
        self._journal, self._on_reply = journal, on_reply
        self._http = httpx2.Client(timeout=60, headers={"User-Agent": "crowdwise"})
        self._next_at, self._replies = 0.0, 0

    def __enter__(self) -> Self:
        if self._journal.exists() and time.time() - self._journal.stat().st_mtime > _FRESH_FOR:
            shutil.rmtree(self._journal)
        self._journal.mkdir(parents=True, exist_ok=True)
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        self._http.close()
        if failure is None or not issubclass(failure, Incomplete | KeyboardInterrupt):
            shutil.rmtree(self._journal, ignore_errors=True)

    def get(
        self, url: str, query: Mapping[str, Any], per_second: float, *, must_exist: bool
    ) -> Any:
        query = {name: value for name, value in query.items() if value is not None}
        kept = self._journal / hashlib.sha256(json.dumps([url, query]).encode()).hexdigest()
        if kept.exists():
            reply = json.loads(kept.read_bytes())
        else:
            reply = self._fetch(url, query, per_second, must_exist)
            with written_whole(kept) as draft:
                draft.write_text(json.dumps(reply))
        self._replies += 1
        self._on_reply()
        return reply

    def _fetch(
        self, url: str, query: Mapping[str, Any], per_second: float, must_exist: bool
    ) -> Any:
        for attempt in range(_ATTEMPTS):
            time.sleep(max(self._next_at - time.monotonic(), 0))
            self._next_at, wait = time.monotonic() + 1 / per_second, self.first_wait * 2**attempt
            try:
                reply = self._http.get(url, params=query)
                if reply.status_code == 404 and not must_exist:
                    return None
                if reply.is_success:
                    return reply.json()
            except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
                problem = str(error) or type(error).__name__
            else:
                problem = f"HTTP {reply.status_code}, {reply.text[:120]!r}"
                if reply.status_code < 500 and reply.status_code not in (408, 429):
                    break
                if (asked := reply.headers.get("retry-after", "")).isdecimal():
                    wait = min(max(wait, float(asked)), _LONGEST_WAIT)
            self._next_at = max(self._next_at, time.monotonic() + wait)
        if self._replies:
            raise Incomplete(f"{url}: {problem}. Run it again to go on from here.")
        raise CrowdwiseError(f"{url}: {problem}. Check the address and the connection.")
