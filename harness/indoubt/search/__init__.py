"""Chooses schedules, shrinks failures and confirms them. Private."""
