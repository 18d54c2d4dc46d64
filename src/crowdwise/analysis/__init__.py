"""One file for each question asked of a panel."""
