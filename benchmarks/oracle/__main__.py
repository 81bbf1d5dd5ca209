"""Does the search give each generated program its known verdict?"""

import argparse
import gc
import os
import sys
import traceback
from collections import Counter

from benchmarks.oracle.programs import generate
from benchmarks.oracle.trial import PAIRS, try_program
from indoubt.report.terminal import timeline_text

_REPORT_EVERY = 50


def main():
    options = _options()
    gc.set_threshold(20_000)
    numbers = range(options.start, options.start + options.programs)
    programs = {number: generate(options.seed, number) for number in numbers}
    verdicts, runs = Counter(), 0
    for number, program in programs.items():
        verdict, why, findings = _tried(program, options.pairs)
        verdicts[verdict] += 1
        runs += findings.runs if findings else 0
        if verdict != "right" or options.verbose:
            again = f"--seed {options.seed} --start {number} --programs 1 --pairs {options.pairs} -vv"
            print(f"{verdict}: {why}\n  {program}\n  python -m benchmarks.oracle {again}", flush=True)
        if findings and options.verbose > 1:
            _print_timelines(findings)
        if number == options.start:
            gc.freeze()  # or each fork would copy the pages of all that is imported
        if verdicts.total() % _REPORT_EVERY == 0:
            print(f"{verdicts.total()} done in {_cpu_s():.0f} CPU-seconds", file=sys.stderr, flush=True)
    planted = sum(bool(program.planted) for program in programs.values())
    distinct = len({program.composition for program in programs.values()})
    print(f"{len(programs):,} programs ({distinct:,} distinct, {planted:,} with a bug), {runs:,} runs")
    print(f"false alarms: {verdicts['false alarm']}, misses: {verdicts['miss']}, errors: {verdicts['error']}")
    print(f"{_cpu_s():.0f} CPU-seconds")
    return verdicts["right"] != len(programs)


def _cpu_s():
    return sum(os.times()[:4])


def _options():
    parser = argparse.ArgumentParser("python -m benchmarks.oracle", description=__doc__)
    parser.add_argument("--programs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--start", type=int, default=0, help="the number of the first program")
    parser.add_argument("--pairs", type=int, default=PAIRS, help="pairs of faults to try on each correct program")
    parser.add_argument("-v", "--verbose", action="count", default=0, help="list every program; twice, its runs too")
    return parser.parse_args()


def _tried(program, pairs):
    try:
        outcome = try_program(program, pairs)
    except Exception:
        return "error", traceback.format_exc(-4), None
    return outcome.verdict, outcome.why, outcome.findings


def _print_timelines(findings):
    shown = [each.verdict for each in findings.failures.values()] or [findings.error_verdict or findings.baseline]
    for verdict in filter(None, shown):
        print("\n".join(timeline_text(verdict, None)))


if __name__ == "__main__":
    sys.exit(main())
