"""Stands in for a service that has no fake of its own."""
