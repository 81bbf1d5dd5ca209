"""Provides the `indoubt` command. Private."""
