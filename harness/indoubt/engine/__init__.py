"""Carries out one run: plays the attempts that are due, takes each point to the fakes, and comes to a verdict."""
