"""Measures how far the fakes agree with recorded traffic, and lists what they offer. Private."""
