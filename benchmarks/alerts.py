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


def worth_a_look(failed, rate):
    """Where a CUSUM that knows the true rate is over 4, with limits at about 13; and early on."""
    found = np.arange(len(failed)) < 5000
    for factor in 1.5, 2.25, 10:
        walk = np.cumsum(failed * np.log(factor) - np.log1p((1 - rate) * (factor - 1)))
        found |= walk - np.minimum.accumulate(walk) > 4
    return found


def first_alarm(failed, start, rate):
    """Looks that are far from alarming are left out, or this would take hours."""
    places, is_near = np.flatnonzero(failed), worth_a_look(failed, rate)
    passed = -1
    for at in np.flatnonzero(is_near[places] & (places >= start)):
        if at > passed:
            end = places[at] + 1
            rise = strongest_rise(failed[max(0, end - RECENT_CALLS) : end], RISK)
            if rise and rise.excess > 0:
                return end
            passed = at + int(-rise.excess / STEEPEST) - 1 if rise else at
    return None


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--months", type=int, default=400)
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
            any(first_alarm(chance.random(history + MONTH) > each, history, each) for each in rates)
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
        for _ in range(500):
            failed = chance.random(history + 10_000) > np.repeat([before, after], [history, 10_000])
            delays.append((first_alarm(failed, history, before) or np.inf) - history)
        median, late = np.quantile(delays, [0.5, 0.9], method="higher")
        rows.append(
            [f"{before:.0%} to {after:.0%}", f"{history:,}", f"{median:,.0f}", f"{late:,.0f}"]
        )
    table(["Fall", "Calls before it", "Median calls to an alert", "p90"], rows)


if __name__ == "__main__":
    main()
