"""Learns what we believe about a vendor's API, and checks it in both directions. Private."""
