"""Holds what one run knows: its history, its services, what the test declared, and what is under way."""
