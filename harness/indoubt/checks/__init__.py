"""Reads a history and names what is broken. Private."""
