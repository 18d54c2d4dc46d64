"""Ways of combining answers, and how to fit and validate them. Numbers in, numbers out."""
