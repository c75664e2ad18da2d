"""How often a steady agent raises an alert, and how soon a fall does.

A month is 100,000 calls and ten metrics, and the service's method is asked after every call.
"""

import argparse

import numpy as np

from benchmarks.common import table
from earwitness.stats.watching import strongest_rise
from earwitness.workflows.service.watching import RECENT_CALLS, RISK_A_MONTH

MONTH, METRICS = 100_000, 10
RISK = RISK_A_MONTH / MONTH / METRICS
STEEPEST = np.log(10)
"""No call moves the statistic by more, and only a failure raises it."""


def first_alarm(failed, start):
    """Looks that cannot alarm are left out: after each, so many failures as could not reach it."""
    places = np.flatnonzero(failed)
    at = int(np.searchsorted(places, start))
    while at < len(places):
        end = places[at] + 1
        rise = strongest_rise(failed[max(0, end - RECENT_CALLS) : end], RISK)
        if rise and rise.excess > 0:
            return end
        at += max(1, int(-rise.excess / STEEPEST)) if rise else 1
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=200)
    months, chance, rows = parser.parse_args().months, np.random.default_rng(2027), []
    steady = {
        "all 90%, from the first call": ([0.9] * 10, 0),
        "50% to 99%, with a history": (
            [0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.9, 0.95, 0.98, 0.99],
            RECENT_CALLS,
        ),
    }
    for name, (rates, history) in steady.items():
        alarms = sum(
            any(first_alarm(chance.random(history + MONTH) > each, history) for each in rates)
            for _ in range(months)
        )
        rows.append([name, months, alarms, f"{alarms / months:.1%}"])
    table(["Steady pass rates", "Months", "With a false alert", "Share"], rows)
    rows = []
    falls = [
        (0.9, 0.8, 50_000),
        (0.9, 0.8, 5000),
        (0.9, 0.8, 1000),
        (0.9, 0.85, 50_000),
        (0.9, 0.5, 50_000),
        (0.99, 0.95, 50_000),
    ]
    for before, after, history in falls:
        delays = []
        for _ in range(1000):
            failed = chance.random(history + 10_000) > np.repeat([before, after], [history, 10_000])
            delays.append((first_alarm(failed, history) or np.inf) - history)
        median, late = np.quantile(delays, [0.5, 0.9], method="higher")
        rows.append(
            [f"{before:.0%} to {after:.0%}", f"{history:,}", f"{median:,.0f}", f"{late:,.0f}"]
        )
    table(["Fall", "Calls before it", "Median calls to an alert", "p90"], rows)


if __name__ == "__main__":
    main()
