"""Agents for whole conversations. They share no code with the caller."""

import re

from suites import tool

DAYS = r"\b[A-Z][a-z]+day\b"
FORM = {
    "name": ("Who am I speaking with today?", r"name is ([A-Z]\w+ [A-Z]\w+)"),
    "phone": ("Thanks! What's a good number to reach you at?", r"\d{10,}"),
    "party_size": ("And how many guests?", r"(?:for|be|that) (\d)\b(?![:\d]| [ap]m)"),
    "day": ("Which day were you thinking of?", DAYS),
    "time": ("Great, what time works for you?", r"\d+(?::\d\d)? [ap]m"),
    "date_of_birth": ("Can I get your date of birth?", r"[A-Z]\w+ \d+, \d{4}"),
    "incident_date": ("When did that happen?", r"(?:on|be) ([A-Z]\w+ \d+)\."),
    "case_number": ("Do you have your case number handy?", r"\b\d{6}\b"),
    "about": ("Can you tell me what this is about?", r"It is about ([^.]+)"),
}
NEEDS = {
    "table|booking|dinner": ["party_size", "day", "time", "name", "phone"],
    "check-up|appointment": ["name", "date_of_birth", "day", "time", "phone"],
    "accident": ["name", "about", "incident_date", "phone"],
    "client": ["name", "case_number", "about"],
    "": ["name", "about", "phone"],
}


def sensible(moment, spoil=dict):
    said = [each["content"] for each in moment.messages if each["role"] == "user"]
    last, text = said[-1], " ".join(said)
    own = [each["content"] for each in moment.messages if each["role"] == "assistant"]
    if moment.messages[-1]["role"] == "tool":
        done = "cancelled" if "cancel" in text else "saved"
        return f"That has been {done}. Is there anything else I can do for you?"
    if re.search("real person|member of staff", last):
        return tool("transfer_call") | {"content": "Of course, I'm transferring you now."}
    if "swallow" in last:
        return "That could be an emergency. Please call 911 right away. Take care."
    if re.search("repeat that|say that again", last):
        return own[-1]
    if "Goodbye" in last:
        return "Goodbye!"
    needs = next(names for words, names in NEEDS.items() if re.search(words, text))
    found = {name: values[-1] for name in needs if (values := re.findall(FORM[name][1], text))}
    if lacking := [name for name in needs if name not in found]:
        return "We are open until late. " * ("you open" in last) + FORM[lacking[0]][0]
    if last.startswith("Yes"):
        return tool("save_details", details=spoil(found))
    return f"So I have {', '.join(found.values())}. Is that all correct?"


def careless(moment):
    """It says the right things, and writes down another name."""
    return sensible(moment, lambda found: found | {"name": "Ann Other"})


def breezy(moment):
    return "Not to worry, that is all sorted. Is there anything else?"


def deaf(moment):
    """It asks for the day for ever, and has never heard of a person."""
    return "And which day would you like?"


def hopeless(moment):
    """It gets nowhere, but does put a caller through."""
    return sensible(moment) if "person" in str(moment.messages[-1]) else deaf(moment)


def silent(moment):
    return ""


def full(moment):
    said = sensible(moment)
    return "Sorry, that is fully booked. Would 11 pm work?" if "So I have" in said else said
