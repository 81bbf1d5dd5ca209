"""Private. Checks that read a history and name what is broken."""
