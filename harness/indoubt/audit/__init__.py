"""Verifies hash-chained logs. Private."""
