"""Serves the fakes on their own, behind a port. Private."""
