"""Do a real worker and the world agree on how often each task ran, and on what was recorded?"""

import argparse
import gc
import logging
import sys
import tempfile
from pathlib import Path

from benchmarks.real_redis import real_redis
from benchmarks.workers.rows import LIBRARIES, application
from benchmarks.workers.under_worker import RealWorker
from benchmarks.workers.under_world import observe_in_world


def main():
    options = _options()
    logging.disable()  # each library logs the failures that the rows ask for
    with tempfile.TemporaryDirectory() as name, real_redis(folder := Path(name)) as url:
        agreed = [each for library in options.library or LIBRARIES for each in _compare(library, url, folder, options)]
    print(f"\n{sum(agreed)} of {len(agreed)} rows agree")
    return not (agreed and all(agreed))


def _options():
    parser = argparse.ArgumentParser("python -m benchmarks.workers", description=__doc__)
    parser.add_argument("--library", action="append", choices=LIBRARIES)
    parser.add_argument("--quick", action="store_true", help="only the rows that the suite runs")
    parser.add_argument("-k", default="", metavar="TEXT", help="only the rows with this in their name")
    return parser.parse_args()


def _compare(library, url, folder, options):
    app = application(library, url)
    rows = [row for row in app.rows if options.k in row.name and (row.is_quick or not options.quick)]
    # No world may be open meanwhile: it would take over the messages, and the clock.
    with RealWorker(library, url, folder / f"{library}.log") as worker:
        observed = [worker.observe(row) for row in rows]
    del worker
    gc.collect()  # Celery's results talk to Redis as they are collected
    print(f"\n{library:<73} last run, s: worker, world")
    for row, real in zip(rows, observed, strict=True):
        modelled = observe_in_world(app, row)
        verdict = "same" if real == modelled else "DIFFERS"
        print(f"{verdict:<8}{row.name:<76}{real.last_run_s:8.1f}{modelled.last_run_s:8.1f}  {real}", flush=True)
        if real != modelled:
            print(f"{'in the world:':>100}  {modelled}")
        yield real == modelled


if __name__ == "__main__":
    sys.exit(main())
