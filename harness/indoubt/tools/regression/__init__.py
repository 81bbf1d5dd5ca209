"""Private. Regression files: made from discrepancies or failures, stored as YAML, and replayed."""
