"""Private. How far the fakes agree with recorded traffic, and what they offer."""
