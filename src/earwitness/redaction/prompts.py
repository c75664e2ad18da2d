"""The caller's details in a prompt, into which a platform may have written them."""

import re

from earwitness.redaction import letters
from earwitness.redaction.keys import kind_of_key
from earwitness.redaction.learning import Learner

_LABELLED = re.compile(r"[\W_]*([^\W\d][\w' ]{0,40}?)[*_]*(?::| is | es )[*_\s]*(.+)")
_HEADING = re.compile(r"\s*(#|<[^/]|\[|\*\*.*\*\*\s*$|.*:\s*$)")


def learn_from_prompt(learner: Learner, prompt: str) -> None:
    """From `Customer phone: ...`, from such lines under `# Customer`, and from any naming them."""
    about_them = False
    for line in prompt.splitlines():
        passage = learner.read(line).passage
        if _HEADING.match(line) and len(passage.tokens) <= 6:
            about_them = passage.has("theirs")
        for sentence in re.split(r"(?<=[a-z\d)])[.;] ", line):
            passage = learner.read(sentence).passage
            for cue in passage.cues("meets"):
                learner.known.names.update(
                    letters.stem(passage[i].text)
                    for i in letters.name_after(passage, cue, sure=False)
                )
            labelled = _LABELLED.match(sentence)
            kind = labelled and kind_of_key(labelled[1].replace("'s", ""), "customer")
            if (
                labelled
                and kind
                and (
                    about_them or kind == "birth" or learner.read(labelled[1]).passage.has("theirs")
                )
            ):
                if kind != "name" or labelled[2][0].isupper():
                    learner.scalar(
                        labelled[2].partition(", ")[0] if kind == "name" else labelled[2],
                        kind,
                        sure=True,
                    )
                    learner.scalar(labelled[2], None, sure=True)
            elif any(
                each.capital and letters.stem(each.text) in learner.known.names
                for each in passage.tokens
            ):
                learner.scalar(sentence, None, sure=True)
