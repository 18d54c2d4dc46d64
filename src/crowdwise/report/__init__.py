"""Views of results: for the terminal, a notebook and a web page."""
