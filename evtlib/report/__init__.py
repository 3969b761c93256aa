"""From results.json to the report, in HTML and PDF."""
