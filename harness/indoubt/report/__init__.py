"""Draws terminal, JSON and HTML reports from histories. Private."""
