"""The questions that only sampled chains and meta-predictions raise."""
