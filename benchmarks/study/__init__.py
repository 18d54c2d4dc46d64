"""The surprisingly-popular search study, for any model: `python -m benchmarks.study --help`."""
