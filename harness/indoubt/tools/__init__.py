"""Holds the workflows beside the search: contracts, reconciliation, regression files, fidelity and shadow runs."""
