"""A stand-in for the prediction markets, which serves recorded replies and pages as they do."""

import json
from urllib.parse import parse_qsl, urlsplit

from tests.support.chat_server import ChatServer, Raw, error

_BET_PARAMETERS = {"contractId", "beforeTime", "afterTime", "before", "after", "order", "limit"}


class Exchanges(ChatServer):
    root = ""

    def __init__(self, folder, page=10):
        super().__init__()
        self.page, self.paths = page, []
        recorded = {
            str(path.relative_to(folder))[:-5]: json.loads(path.read_text())
            for path in folder.glob("*/*.json")
        }
        single = [recorded[name] for name in recorded if name.startswith("manifold/market_")]
        listed = [
            *recorded["manifold/markets_2022-10"],
            *recorded["manifold/markets_resolved_2022-06"],
        ]
        self.manifold = {market["id"]: market for market in [*listed, *single]}
        self.bets = [bet for name in recorded if "bets" in name for bet in recorded[name]]
        self.gamma = (
            recorded["polymarket/gamma_markets_open"] + recorded["polymarket/gamma_markets_closed"]
        )
        self.history = recorded["polymarket/prices_history"]["history"]
        market = recorded["kalshi/market"].get("market", recorded["kalshi/market"])
        # No settled market was recorded, so these are made from the open one.
        settled = market | {"status": "finalized", "close_time": "2026-07-01T00:00:00Z"}
        self.kalshi = [
            market,
            *recorded["kalshi/markets_combos"],
            settled | {"ticker": "NEW", "result": "yes"},
            settled | {"ticker": "PART", "result": "scalar"},
        ]
        self.historical = [settled | {"ticker": "OLD", "result": "no"}]
        self.candles = recorded["kalshi/candlesticks"]["candlesticks"]

    def respond(self, call):
        self.paths.append(call.path)
        _, service, *route = urlsplit(call.path).path.split("/")
        body = getattr(self, f"_{service}")(route, dict(parse_qsl(urlsplit(call.path).query)))
        return body if isinstance(body, Raw) else error(404) if body is None else Raw(200, body)

    def _manifold(self, route, query):
        if route[0] == "market":
            return self.manifold.get(route[1])
        if route == ["bets"] and set(query) - _BET_PARAMETERS:
            return error(400, "Unknown parameter")
        if route == ["bets"]:
            rows = [bet for bet in self.bets if bet["contractId"] == query["contractId"]]
        else:
            rows = [
                m
                for m in self.manifold.values()
                if m["isResolved"] == (query["filter"] == "resolved")
            ]
        rows = [row for row in rows if row["createdTime"] < float(query.get("beforeTime", "inf"))]
        rows.sort(key=lambda row: row["createdTime"], reverse=query.get("order") != "asc")
        return rows[: min(int(query["limit"]), self.page)]

    def _polymarket(self, route, query):
        if route == ["prices-history"]:
            start, end = float(query.get("startTs", 0)), float(query.get("endTs", "inf"))
            return {"history": [point for point in self.history if start <= point["t"] <= end]}
        if route[1] != "keyset":
            return next((market for market in self.gamma if market["id"] == route[1]), None)
        rows = [market for market in self.gamma if market["closed"] == (query["closed"] == "true")]
        return self._by_cursor(rows, query.get("after_cursor"), "next_cursor")

    def _kalshi(self, route, query):
        rows = self.historical if route[0] == "historical" else self.kalshi
        if route[-1] == "candlesticks":
            within = range(int(query["start_ts"]), int(query["end_ts"]) + 1)
            candles = [candle for candle in self.candles if candle["end_period_ts"] in within]
            return (
                {"candlesticks": candles} if any(m["ticker"] == route[-2] for m in rows) else None
            )
        if route[-1] != "markets":
            return next(
                ({"market": market} for market in rows if market["ticker"] == route[-1]), None
            )
        rows = [m for m in rows if (m["status"] == "finalized") == (query.get("status") != "open")]
        return self._by_cursor(rows, query.get("cursor"), "cursor")

    def _by_cursor(self, rows, cursor, name):
        start = int(cursor or 0)
        return {
            "markets": rows[start : start + 2],
            name: str(start + 2) if start + 2 < len(rows) else "",
        }
