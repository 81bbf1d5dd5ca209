"""Holds the plain data that every layer shares. Private."""
