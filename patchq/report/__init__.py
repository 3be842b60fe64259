"""Turns results into reports.

A module for each command builds a `Document` (see `document.py`). The modules `text`, `markdown`,
`html` and `csv` render any document. `patches.py` has the table of patches, and `json_data.py` the JSON.
"""
