"""One reader for each file format. Each gives a `Table`, and makes nothing of its cells."""
