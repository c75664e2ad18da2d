"""How often `compare` names a false winner, and how often its intervals cover, by simulation.

python -m benchmarks.verdicts [--runs N] [PART...]
"""

import argparse

import numpy as np
from scipy import special

import earwitness
from earwitness import Looks, Metric
from earwitness.stats.agreement import cohen, krippendorff
from earwitness.stats.corrected import corrected_rate
from earwitness.stats.means import rate
from earwitness.verdicts.checks import Risk, step_down
from earwitness.verdicts.contest import Contest
from earwitness.verdicts.matching import match
from earwitness.verdicts.outcomes import Arm, Measure

SIZES = (8, 10, 30, 400)
LOOKS = {8: 4, 10: 5, 30: 5, 400: 10}


# Each kind of outcome is a function of a standard normal: part from the case, part from the way
# that the case suits the arm, and the rest from the call. It comes with its true value.
def binary(z, shift):
    return (z + 0.5 + shift > 0).astype(float), special.ndtr(0.5 + shift)


def skewed(z, shift):
    return np.exp(z + shift), np.exp(0.5 + shift)


def median(z, shift):
    return np.exp(z + shift), np.exp(shift)


def p95(z, shift):
    return np.exp(z + shift), np.exp(special.ndtri(0.95) + shift)


DESIGNS = {
    "Pass or fail, paired": {"kind": binary},
    "Pass or fail, independent": {"kind": binary, "paired": False},
    "Pass or fail, against a threshold": {"kind": binary, "arms": 1},
    "Skewed, paired": {"kind": skewed},
    "Skewed, independent": {"kind": skewed, "paired": False},
    "Skewed, against a threshold": {"kind": skewed, "arms": 1},
    "Clustered: pass or fail, 4 repeats": {"kind": binary, "tries": 4},
    "Clustered: skewed, 4 repeats": {"kind": skewed, "tries": 4},
    "Clustered: p50 of 8 turns": {"kind": median, "tries": 8, "statistic": "p50"},
    "Clustered: p95 of 8 turns": {"kind": p95, "tries": 8, "statistic": "p95"},
    "Five arms, pass or fail": {"kind": binary, "arms": 5},
    "Five arms, skewed": {"kind": skewed, "arms": 5},
    "Early stopping, pass or fail": {"kind": binary, "stops": True},
    "Early stopping, skewed": {"kind": skewed, "stops": True},
}


def decide(values, metric, paired, risk):
    """From `[arm, case, try]`, each other arm against the first, as `compare` does it."""
    count, cases, tries = values.shape
    cells, every = np.repeat(np.arange(cases), tries), np.ones(cases * tries, bool)
    arms = [
        Arm(str(at), cells + (0 if paired else at * cases), each.ravel(), every, every, 1)
        for at, each in enumerate(values)
    ]
    measure = Measure(cells, values.ravel(), every)
    matches = [match(arms[0], arm) for arm in arms[1:]] if count > 1 else [match(*arms)]
    return step_down([Contest(each, metric, measure) for each in matches], risk)


def until_decided(values, metric, paired, looks):
    for look, size in enumerate(looks.sizes, 1):
        decisions = decide(values[:, :size], metric, paired, Risk(1, looks, look))
        if decisions[0].verdict != "inconclusive":
            break
    return decisions, size


def trial(random, n, shift, kind, paired=True, arms=2, tries=1, statistic="mean", stops=False):
    """Whether anything was decided, and the share of intervals that covered the truth."""
    z = (
        0.4**0.5 * random.normal(size=(1 if paired else arms, n, 1))
        + 0.3**0.5 * random.normal(size=(arms, n, 1))
        + 0.3**0.5 * random.normal(size=(arms, n, tries))
    )
    shifts = [shift] if arms == 1 else [0] + [shift] * (arms - 1)
    values = np.array([kind(each, by)[0] for each, by in zip(z, shifts, strict=True)])
    level, truth = kind(0 * z, 0)[1], kind(0 * z, shift)[1]
    metric = Metric("m", statistic, "higher", threshold=level if arms == 1 else None)
    if stops:
        decisions, _ = until_decided(values, metric, paired, Looks(LOOKS[n], n))
    else:
        decisions = decide(values, metric, paired, Risk())
    return (
        any(each.verdict != "inconclusive" for each in decisions),
        np.mean([each.ends[0] <= truth - level <= each.ends[1] for each in decisions]),
    )


def error_rates(runs):
    print("| False winners, and coverage |", " | ".join(f"{n} cases" for n in SIZES), "|")
    print("|---" * (len(SIZES) + 1) + "|")
    for seed, (name, design) in enumerate(DESIGNS.items()):
        cells = []
        for n in SIZES:
            random = np.random.default_rng([seed, n])
            false = np.mean([trial(random, n, 0, **design)[0] for _ in range(runs)])
            covered = np.mean([trial(random, n, 0.4, **design)[1] for _ in range(runs)])
            cells.append(f"{false:.1%}, {covered:.1%}")
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


def stopping(runs):
    """80% against 85%, with the arms differing in 15% of cases."""
    plan = earwitness.power(rate=0.8, change=0.05, discordant=0.15, looks=10)
    looks, metric = Looks(10, plan.recommended), Metric("m", "mean", "higher")
    outcomes = np.array([[1, 1, 0, 0], [1, 0, 1, 0]], float)
    for name, shares in {
        "80% against 85%": [0.75, 0.05, 0.10, 0.10],
        "80% against 80%": [0.725, 0.075, 0.075, 0.125],
    }.items():
        random, verdicts, lengths = np.random.default_rng(1), [], []
        for _ in range(runs):
            values = outcomes[:, random.choice(4, looks.planned, p=shares), None]
            [decision], length = until_decided(values, metric, True, looks)
            verdicts.append(decision.verdict)
            lengths.append(length)
        print(
            f"{name}, 10 looks, at most {looks.planned} pairs:"
            f" pass {verdicts.count('pass') / runs:.1%}, fail {verdicts.count('fail') / runs:.1%},"
            f" {np.mean(lengths):.0f} pairs on average"
        )


def judged(random, n, share, kappa):
    """People's labels, and those of a judge that has this kappa and the same rate."""
    truth = random.random(n) < share
    flips = random.random(n) < (1 - kappa) * np.where(truth, 1 - share, share)
    return truth.astype(int), (truth ^ flips).astype(int)


def correction(runs):
    """100 of 10,000 judged calls are labelled, and the judge's kappa is 0.76."""
    for share in (0.5, 0.8, 0.9):
        random, rows = np.random.default_rng(2), []
        for _ in range(runs):
            truth, verdicts = judged(random, 10_000, share, 0.76)
            labels = np.where(np.arange(10_000) < 100, truth, np.nan)
            found, alone = (
                corrected_rate(verdicts, labels, np.ones(10_000)),
                rate(truth[:200].sum(), 200),
            )
            covered = found.low <= share <= found.high
            rows.append([found.estimate, covered, found.high - found.low, alone.high - alone.low])
        estimates, covered, width, width_alone = np.array(rows).T
        worth = share * (1 - share) / np.mean((estimates - share) ** 2)
        print(
            f"Rate {share:.0%}: as precise as {worth:.0f} labels; covers {covered.mean():.1%};"
            f" {width.mean():.3f} wide, against {width_alone.mean():.3f} for 200 labels alone"
        )


def coefficients(runs):
    for n in (30, 100):
        for share, kappa in [(0.5, 0.6), (0.8, 0.76), (0.8, 0.95)]:
            random, covered = np.random.default_rng(3), []
            for _ in range(runs):
                first, second = judged(random, n, share, kappa)
                alpha = krippendorff(np.tile(np.arange(n), 2), np.concatenate([first, second]))
                if alpha:
                    covered.append(
                        [e.low <= kappa <= e.high for e in (cohen(first, second), alpha)]
                    )
            of_kappa, of_alpha = np.mean(covered, axis=0)
            print(f"{n} items, kappa {kappa}: kappa covers {of_kappa:.1%}, alpha {of_alpha:.1%}")


PARTS = {part.__name__: part for part in (error_rates, stopping, correction, coefficients)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=", ".join(PARTS))
    parser.add_argument("--runs", type=int, default=4000)
    args = parser.parse_args()
    for name in args.parts or PARTS:
        PARTS[name](args.runs)
        print()


if __name__ == "__main__":
    main()
