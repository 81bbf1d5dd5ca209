"""Makes time, randomness and the order of threads repeat: the clock, entropy, the scheduler and patching."""
