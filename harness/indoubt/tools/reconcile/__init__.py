"""Compares two exports. Private."""
