"""Private. `indoubt shadow`: new code over old recordings, with no real write."""
