"""A yes/no market in terms that no service owns, and what a service must offer."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time
from typing import Any, ClassVar

from crowdwise.markets.session import Session


@dataclass(frozen=True)
class Market:
    id: str
    question: str
    opened: datetime
    resolved: datetime | None = None
    outcome: int | None = None
    price: float | None = None
    """The latest. For a resolved market it is of no use, being set when the answer was known."""
    volume: float = 0.0
    raw: dict[str, Any] = field(default_factory=dict, repr=False, compare=False)


class Exchange(ABC):
    name: ClassVar[str]
    address: ClassVar[str]
    requests_per_second: ClassVar[float]

    def __init__(self, session: Session, address: str | None = None) -> None:
        self.session, self.base = session, (address or self.address).rstrip("/")
        self._is_elsewhere = address is not None

    def get(self, path: str, *, base: str | None = None, **query: Any) -> Any:
        """The reply's JSON, or None if there is no such thing."""
        root = self.base if base is None or self._is_elsewhere else base
        return self.session.get(root + path, query, self.requests_per_second, must_exist=False)

    def page(self, path: str, **query: Any) -> Any:
        """One page of a listing. A page that isn't found must not pass for the listing's end."""
        return self.session.get(self.base + path, query, self.requests_per_second, must_exist=True)

    @abstractmethod
    def markets(self, *, resolved: bool) -> Iterator[Market]:
        """Every yes/no market that is open, or that resolved to yes or no."""

    @abstractmethod
    def market(self, market_id: str) -> Market | None: ...

    @abstractmethod
    def price_before(self, market: Market, moment: datetime) -> float | None:
        """The last price that was set before this moment."""

    def traders(self, market: Market) -> int | None:
        """None if the service doesn't tell."""
        return None


def moment_of(text: str | None) -> datetime | None:
    if not text:
        return None
    moment = datetime.fromisoformat(text)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def start_of(day: date) -> datetime:
    return datetime.combine(day, time(), UTC)
