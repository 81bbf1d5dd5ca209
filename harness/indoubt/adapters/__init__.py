"""Turns a library's call into a point: HTTP stacks, database drivers, and the methods that a test names."""
