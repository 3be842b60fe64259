"""Series, selections, verdicts, results and errors: plain data."""
