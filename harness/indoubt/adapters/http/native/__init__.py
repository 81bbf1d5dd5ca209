"""Stops the libraries that open their sockets in C, where the guard on Python's `socket` never sees them."""
