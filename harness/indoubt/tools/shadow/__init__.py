"""Runs new code over old recordings, with no real write: `indoubt shadow`. Private."""
