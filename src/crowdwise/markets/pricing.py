"""A market's price on a given day, or why it had none."""

from __future__ import annotations

from datetime import date

from crowdwise.markets.market import Exchange, Market, start_of


def price_at(
    exchange: Exchange, market: Market, day: date | None
) -> tuple[float | None, str | None]:
    """As the day began in UTC, or with no day, as the market closed."""
    moment = market.resolved if day is None else start_of(day)
    if moment is None:
        return None, "not resolved yet"
    if moment <= market.opened:
        return None, "not open yet"
    if day is not None and market.resolved is not None and market.resolved <= moment:
        return None, "already resolved"
    price = exchange.price_before(market, moment)
    return (None, "no trades") if price is None else (round(price, 4), None)
