"""Private. The fakes on their own, behind a port."""
