"""Each file words one question's findings as a `Section`. The figures come from the parent."""
