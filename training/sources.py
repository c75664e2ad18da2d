"""Which recordings the detector learns from, and which are set aside to judge it.

`train` is learnt from, `dev` guides design choices, and `test` is reported. The kinds of noise in
`test` prompted the second stage of training, so `fresh` has noises that guided nothing. No speaker,
noise, tune or real call is on two sides. docs/detector.md credits every source.
"""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Source:
    split: str
    kind: str  # callers, agents, noise, music, events or coughs
    name: str
    package: str  # a Debian package, or "public" for the folder of public data
    pattern: str


def _each(split: str, kind: str, package: str, pattern: str, names: str) -> list[Source]:
    return [
        Source(
            split, kind, re.sub(r"[^\w-]", "", f"{package}-{name}"), package, pattern.format(name)
        )
        for name in names.split()
    ]


_AN4 = "an4/*-{}-b.wav"
_STAMPS = "**/*_desc_{}.ogg"
_SOUNDS = "**/sounds/{}[0-9]*.wav"

SOURCES = [
    *_each("train", "callers", "public", _AN4, "fcaw fjlp marh mdms2 menk miry"),
    *_each("dev", "callers", "public", _AN4, "fvap mjgm"),
    *_each("test", "callers", "public", _AN4, "mjwl mmxg"),
    *_each("train", "callers", "tuxpaint-stamps-default", _STAMPS, "bg ca es fr ru lt"),
    *_each("dev", "callers", "tuxpaint-stamps-default", _STAMPS, "el da"),
    *_each("test", "callers", "tuxpaint-stamps-default", _STAMPS, "ro be"),
    *_each(
        "train", "callers", "ktuberling-data", "**/sounds/{}/*",
        "ca de en es fr ga it lt nds nn pt ru sl sv uk wa",
    ),
    *_each(
        "train", "callers", "klettres-data", "**/klettres/{}/*/*.ogg",
        "ar cs de en en_GB es fr he hu it lt ml nb nds pt_BR ru tn uk",
    ),
    *_each("train", "callers", "fillets-ng-data-cs", "**/cs/*-{}-*.ogg", "m v [!mv]"),
    *_each("test", "callers", "fillets-ng-data-nl", "**/nl/*-{}-*.ogg", "m v"),
    *_each("test", "callers", "pocketsphinx-testdata", "**/{}/*.wav", "librivox cards"),
    *_each("train", "callers", "asterisk-prompt-es-co", "**/*.{}", "gsm"),
    *_each("train", "callers", "asterisk-prompt-fr-armelle", "**/*.{}", "gsm"),
    *_each("train", "agents", "asterisk-prompt-it-menardi-wav", "**/*.{}", "wav"),
    *(
        Source(split, "agents", f"asterisk-{code}", f"asterisk-core-sounds-{code}-wav", "**/*.wav")
        for split, codes in [("train", "en es fr it"), ("test", "ru")]
        for code in codes.split()
    ),
    *_each("train", "agents", "public", "agent-voice/{}-*.flac", "john ljspeech"),
    *_each("train", "noise", "public", "noise/{}.ogg", "city coffee-shop train"),
    *_each(
        "train", "noise", "lincity-ng-data", _SOUNDS,
        "Blacksmith CoalMine Commune DirtTrack Farm Fire Green Harbor Industry* Market* Mill "
        "OreMine Parkland* Pottery PowerSolar RailTrain Recycle Residential* Rocket Shanty "
        "SportsCroud Substation Tip TraficLow University Water WindMill*",
    ),
    *_each("dev", "noise", "lincity-ng-data", _SOUNDS, "TraficHigh School"),
    *_each("train", "noise", "sonic-pi-samples", "**/{}.flac", "ambi_* loop_3d* vinyl_hiss"),
    *_each("test", "noise", "btanks-data", "**/sounds/**/{}.ogg", "city country train"),
    *_each("test", "noise", "scratch", "**/{}.*", "PartyNoise WaterRunning"),
    *_each(
        "fresh", "noise", "scorched3d-data", "**/misc/{}.wav",
        "birds1 cheeringloop citysounds factoryloop1 helicopter",
    ),
    *_each("fresh", "noise", "supertux-data", "**/sounds/{}.wav", "rain waterfall"),
    *_each("train", "music", "asterisk-moh-opsound-wav", "**/{}-*.wav", "macroform"),
    *_each("test", "music", "asterisk-moh-opsound-wav", "**/{}-*.wav", "manolo_camp reno_project"),
    *_each("train", "music", "lincity-ng-data", "**/{}*.ogg", "01 02"),
    *_each("dev", "music", "lincity-ng-data", "**/{}*.ogg", "03"),
    *_each("train", "music", "btanks-data", "**/tunes/{}.ogg", "nostalgy utrennik gameboy glory"),
    *_each("train", "music", "scratch", "**/Music Loops/{}", "[CDEGJMTXx]*"),
    *_each("train", "music", "sonic-pi-samples", "**/{}.flac", "guit_* loop_[a-z]*"),
    *_each("train", "events", "sonic-pi-samples", "**/{}.flac", "elec_* perc_* tabla_* glitch_*"),
    *_each("train", "events", "minetest-data", "**/sounds/{}.ogg", "default_* doors_*"),
    *_each("train", "events", "tuxpaint-stamps-default", "**/{}/**/*.ogg", "animals household"),
    *_each(
        "train", "events", "scratch", "**/{}.*",
        "Slurp Typing Door* Footsteps-* FingerSnap Rattle Dog*",
    ),
    *_each("train", "coughs", "scratch", "**/{}.*", "Cough-female Sneeze-male"),
    *_each("train", "coughs", "lincity-ng-data", "**/sounds/{}.wav", "Health2"),
    *_each("test", "coughs", "scratch", "**/{}.*", "Cough-male Sneeze-female"),
]  # fmt: skip

# Files among the voices that hold no speech, and spoken labels among the sound effects.
NOT_SPEECH = ("beep", "2tone", "monkeys", "silence/")
NOT_EVENTS = ("_desc",)

PIPER_VOICES = {
    "en_US-kristin-medium": "train",
    "en_US-norman-medium": "train",
    "en_US-john-medium": "train",
    "en_US-ljspeech-medium": "train",
    "en_US-bryce-medium": "dev",
    "en_GB-cori-high": "test",
}

# The other Harper Valley calls, and every Vapi clip, are left out of training.
TRAINING_CALLS = ("0002f70f7386445b", "00d676d7058c49bb", "01cefd6f5c044a6f")

LINES = [
    "Good morning, you have reached the front desk. What can I do for you?",
    "Sure.", "Okay.", "Right.", "Yeah.", "Yes.", "No.", "Mm-hmm.", "Uh-huh.", "Hmm.", "Um.",
    "I see.", "Got it.", "Thanks.", "Hello?", "Wait.", "Stop.", "Six.", "Eight.", "Bye.",
    "Sorry, could you spell the surname for me?",
    "That's a table for six at half past eight.",
    "First, which branch do you use most?",
    "Hold on while I look that up.",
    "The reference is four, seven, five, x, h.",
    "Shall I send the details by text?",
    "Friday is full, but Thursday the fifth is free.",
    "Have you had this problem in the past month?",
    "We close at noon on public holidays.",
    "Perfect, you're all set.",
    "Is that the best number to reach you on?",
    "Your parcel should arrive within two weeks.",
]  # fmt: skip
