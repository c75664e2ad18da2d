"""What a registration says of the test, the decision and the exclusions. It is what we then do."""

from earwitness.core.metric import Metric
from earwitness.core.plan import Plan
from earwitness.core.scorer import Scorer
from earwitness.core.units import Unit, amount, change
from earwitness.verdicts.question import Question

EXCLUSIONS = (
    "A trial is left out only for a fault of the harness, the recording or the caller, or if the "
    "agent could not be reached in four tries, or if no call was imported for it.",
    "An agent that is silent, crashes or hangs up has failed, and is not tried again.",
    "Each trial that is left out is listed by arm, with its reason.",
    "If those left out could change the answer, there is no award.",
    "If a pinned version changes during a run, that run is void.",
)
_OF_A_TURN = {
    "passed": "The trial meets all that its case expects.",
    "latency_ms": "How long the turn took, in milliseconds.",
}


def formula(metric: Metric, scorer: Scorer | None) -> str:
    what = (
        scorer.description
        if scorer
        else _OF_A_TURN.get(metric.name, f"The count of {metric.name}.")
    )
    over = (
        f"the {metric.statistic} of its values"
        if metric.share
        else "its mean over cases, or the median of a time that a call has several of"
    )
    return f"{what} An arm's figure is {over}."


def test(plan: Plan, metric: Metric, unit: Unit) -> str:
    is_single = plan.repeats == 1 and len(plan.conditions) < 2
    if metric.threshold is not None:
        name = "Each arm's own interval, against the fixed threshold"
    elif unit == "" and is_single and metric.share is None and not plan.margin:
        name = "Paired by case. For a pass or a fail, the exact McNemar test, with Tango's interval"
    else:
        name = "Paired by case, with the case as the unit, by an interval on the difference"
    looks = f", over {plan.looks} planned looks" * bool(plan.looks)
    return f"{name}. Two-sided at 5%, shared among the comparisons by Holm's method{looks}."


def decision(question: Question, unit: Unit) -> str:
    metric, unit = question.metric, unit or "share"
    if metric.threshold is not None:
        rule = (
            f"An arm passes if its {metric.label} is shown to beat "
            f"{amount(metric.threshold, unit)}."
        )
    elif question.baseline is None:
        rule = (
            f"The award goes to an arm that is shown to be better on {metric.label} than every "
            "other that is left in, or to the only one that is."
        )
    elif metric.margin:
        worse = change(metric.margin, unit, signed=False)
        rule = (
            f"An arm passes if its {metric.label} is shown to be at most {worse} worse than "
            f"that of {question.baseline}."
        )
    else:
        least = (
            f", by {change(question.least_gain, unit, signed=False)} or more"
            if question.least_gain
            else ""
        )
        rule = (
            f"An arm passes if its {metric.label} is shown to be better than that of "
            f"{question.baseline}{least}."
        )
    gates, counters = (
        ", ".join(each.label for each in group) for group in (question.gates, question.counters)
    )
    rule += f" An arm is out unless it is shown to clear the limits on {gates}." * bool(gates)
    rule += f" An arm is out if it is shown to be worse on {counters}." * bool(counters)
    return f"{rule} A judge decides only if it is validated. Otherwise there is no award."
