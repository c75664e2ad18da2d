"""A law firm's front desk, made of rules so that it needs no model. `current` misdials."""

import re
from typing import Any

DIRECTORY = {
    "injury": "+14155550110",
    "employment": "+14155550120",
    "billing": "+14155550130",
}
_TOPICS = {
    "injury": "crash|fell|hurt|injur",
    "employment": "fired|wages|boss|overtime",
    "billing": "bill|invoice|charged",
}


def _said(moment: Any) -> list[str]:
    return [each["content"] for each in moment.messages if each["role"] == "user"]


def _turn(moment: Any, number: str | None) -> Any:
    if moment.messages[-1]["role"] == "tool":
        return "You are through. Goodbye."
    if number is None:
        return "Is this about an injury, your job or a bill?"
    transfer = {"name": "transfer_call", "arguments": {"number": number}}
    return {"content": "One moment, I will put you through.", "tool_calls": [transfer]}


def _department(moment: Any) -> str | None:
    said = " ".join(_said(moment)).lower()
    return next(
        (DIRECTORY[name] for name, words in _TOPICS.items() if re.search(words, said)), None
    )


def current(moment: Any) -> Any:
    """It takes any four digits that the caller mentions for an extension."""
    number, digits = _department(moment), re.findall(r"\b\d{4}\b", " ".join(_said(moment)))
    return _turn(moment, number[:-4] + digits[-1] if number and digits else number)


def fixed(moment: Any) -> Any:
    return _turn(moment, _department(moment))


def swapped(moment: Any) -> Any:
    """As a cheaper model might: it takes any thanks for the end of the call."""
    if "thank" in _said(moment)[-1].lower():
        return {"content": "You are welcome. Goodbye.", "tool_calls": [{"name": "end_call"}]}
    return fixed(moment)
