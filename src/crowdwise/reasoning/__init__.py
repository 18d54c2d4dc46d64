"""Solving hard problems: sampling chains, predicting the crowd, and searching from prefixes."""
