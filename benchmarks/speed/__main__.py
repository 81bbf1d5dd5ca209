"""Run: python -m benchmarks.speed [--rounds N] [PART...]"""

import argparse
import os
import platform

from benchmarks.speed import calls, searches, starting

PARTS = {
    "writes": calls.writes,
    "localstripe": calls.against_localstripe,
    "schedules": searches.schedules,
    "tasks": searches.tasks,
    "start": starting.starts,
    "memory": searches.memory,
    "cores": searches.cores,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--rounds", type=int, default=20, help="turns for each side; a tenth as many on two cores")
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    print(f"Python {platform.python_version()}, {platform.system()}, {os.cpu_count()} cores")
    for name in arguments.parts or PARTS:
        print(f"{name} (load {os.getloadavg()[0]:.1f})", flush=True)
        for row in PARTS[name](arguments.rounds):
            print(f"  {row}", flush=True)


main()
