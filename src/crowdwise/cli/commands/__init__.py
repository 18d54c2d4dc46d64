"""One thin file for each command, named after it.

A file defines `command`: a function, or a Typer app for a group. It imports the library inside
that function, which keeps `--help` quick.
"""
