"""Private. Contracts: what we believe about a vendor's API, checked in both directions."""
