"""Private. Compares two exports."""
