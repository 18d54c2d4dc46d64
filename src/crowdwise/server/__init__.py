"""A panel behind HTTP, as one model."""
