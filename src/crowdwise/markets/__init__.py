"""Questions and prices from prediction markets. A new service is a file here and a line below."""

from crowdwise.markets.kalshi import Kalshi
from crowdwise.markets.manifold import Manifold
from crowdwise.markets.market import Exchange
from crowdwise.markets.polymarket import Polymarket

EXCHANGES: dict[str, type[Exchange]] = {
    exchange.name: exchange for exchange in (Manifold, Polymarket, Kalshi)
}
