"""One module for each part. Importing it registers the part's forms."""

from benchmarks.oracle.parts import claim, compensation, escalation, handler, key, ledger, outbox, sweep

__all__ = ["claim", "compensation", "escalation", "handler", "key", "ledger", "outbox", "sweep"]
