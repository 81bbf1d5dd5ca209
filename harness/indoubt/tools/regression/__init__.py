"""Makes regression files from discrepancies or failures, stores them as YAML, and replays them. Private."""
