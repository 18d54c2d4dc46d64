"""The questions that only forecasts raise."""
