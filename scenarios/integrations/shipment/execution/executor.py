"""Carries out a write at most once, however often it is asked to."""

import json
import time

from ..outcomes import Denied, InDoubt, Later, NeedsPerson, NotSent, Refused
from .ledger import LEASE_S

LANDS_WITHIN_S = 180  # until then, a probe that finds nothing proves nothing
KEPT_ERROR_S = 300  # a 500 that still comes after so long is stored under the key


class Executor:
    def __init__(self, store, ledger, operations, objects):
        self._store, self._ledger, self._operations, self._objects = store, ledger, operations, objects

    def perform(self, write, gate=lambda: None):
        """Returns the receipt, or raises Later, Refused or NeedsPerson. `gate` may deny a write that is not yet out."""
        row = self._ledger.get(write.key)
        state = row["state"] if row else "staged"
        if state == "succeeded":
            return json.loads(row["receipt"])
        if state in ("failed", "handed_over"):
            raise (Refused if state == "failed" else NeedsPerson)(row["error"])
        if state != "staged":
            return self._resolve(write, row)
        try:
            gate()
            self._ledger.claim(write, row)
        except Denied as denial:
            self._ledger.forbid(write, denial)
            return self.perform(write, gate)
        return self._send(write, in_doubt=False)

    def _resolve(self, write, row):
        operation, age_s = self._operations[write.operation], time.time() - row["sent_at"]
        if row["state"] == "pending" and age_s < LEASE_S:
            raise Later("another worker may still be sending this write")
        if row["error"] == "HTTP 500" and row["sent_at"] - row["first_sent_at"] >= KEPT_ERROR_S:
            raise NeedsPerson("the vendor keeps answering 500 under this key, and may or may not have carried it out")
        if time.time() - row["first_sent_at"] >= operation.key_lasts_s:
            if operation.probe and (found := operation.probe(write.key, **write.request)):
                return self._settle(write, "succeeded", found)
            if age_s < LANDS_WITHIN_S:
                raise Later("the last send may still land")
            if not operation.repeatable:
                raise NeedsPerson("it may or may not have been carried out, and sending it again could repeat it")
        self._ledger.claim(write, row)
        return self._send(write, in_doubt=True)

    def _send(self, write, in_doubt):
        try:
            receipt = self._operations[write.operation].send(write.key, **write.request)
        except NotSent as error:
            # That this send did nothing says nothing about an earlier one.
            self._settle(write, "unknown" if in_doubt else "staged", error=str(error))
            raise
        except InDoubt as error:
            self._settle(write, "unknown", error=str(error))
            raise
        except Refused as error:
            self._settle(write, "failed", error=f"refused: {error}")
            raise Refused(f"refused: {error}") from error
        return self._settle(write, "succeeded", receipt)

    def _settle(self, write, state, receipt=None, error=None):
        with self._store.transaction() as db:
            self._ledger.settle(db, write, state, receipt, error)
            if receipt and "state" in receipt:
                self._objects.record(db, write.operation, receipt)
        return receipt
