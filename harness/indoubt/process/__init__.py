"""Forks, kills and ends processes."""
