import json
from datetime import date
from pathlib import Path

import jiwer
import pytest
from hypothesis import given
from hypothesis import strategies as st
from num2words import num2words
from pytest import approx

import earwitness
from earwitness.text.entities import kind_of
from earwitness.text.vocabularies import vocabulary
from earwitness.text.wer import normalised

# The expected value, what has it, and what does not.
ENGLISH = [
    ("phone", "800 555 1200", ["eight hundred five five five twelve hundred", "800 555 1200, 2 people"], ["805 551 200"]),
    ("name", "Jon Smyth", ["Smyth, Jon"], ["Jon Smyth-Jones"]),
    ("amount", "$15", ["fifteen"], ["fifteen grand", "15 percent", "minus $15", "15 pesos"]),
    ("time", "12:00", ["noon"], ["midnight"]),
    ("phone", "087 123 4477", ["oh eight seven, one two three, double four double seven", "it's (087) 123-4477.", "+353 87 123 4477"], ["87 123 4477", "0871234479", "087 123 44770", "+44 187 123 4477"]),
    ("phone", "+1 415 555 0100", ["415-555-0100", "four one five five five five oh one hundred"], ["415 555 0010", "555 0100"]),
    ("account number", "4471", ["four four seven one", "forty-four seventy-one, thanks", "4,471"], ["four four seven nine", "44710", "1 4 4 7 1"]),
    ("code", "B7K0Z", ["b 7 k 0 z", "bravo seven kilo zero zulu", "B as in Bob, 7, K for kite, oh, zed", "B7-K0Z I think"], ["B7KOZ", "B7K0ZA", "X B 7 K 0 Z", "D7K0Z"]),
    ("name", "Siobhán O'Neill", ["siobhan oneill here", "S-I-O-B-H-A-N O'Neill", "Shivawn, S I O B H A N, O'Neill"], ["Shivawn O'Neill", "Siobhan O'Neil", "Siobhan"]),
    ("name", "John", ["It's John's", "J-O-H-N"], ["Joan", "Johnson", "John, that's J-O-N", "J-O-H-N-S"]),
    ("email", "ann.lee7@mail.com", ["ann dot lee seven at mail dot com", "Ann.Lee7 at mail.com.", "a-n-n dot l-e-e 7@mail.com"], ["annlee7@mail.com", "jo.ann.lee7@mail.com", "ann.lee7@mail.com.au", "ann.lee7@gmail.com"]),
    ("date", "2027-03-21", ["March twenty-first", "the 21st of March, 2027", "3/21/27", "21.03.2027", "March 21 twenty twenty seven"], ["March 20, first thing", "May 21st", "March 21, 2028", "the 21st"]),
    ("time", "19:30", ["half past seven", "seven thirty p.m.", "7.30 in the evening", "1930 hours"], ["7:30 am", "7:13 pm", "07:30", "$7.30"]),
    ("time", "11:45 am", ["quarter to twelve", "eleven forty five"], ["quarter past twelve", "11:45pm"]),
    ("time", "noon", ["12 pm", "twelve o'clock"], ["midnight", "12 people"]),
    ("amount", "$1,250.50", ["twelve hundred and fifty dollars and fifty cents", "1250.5", "a thousand two hundred fifty dollars fifty"], ["$1,250", "€1,250.50", "$12,505"]),
    ("amount", "15", ["fifteen bucks", "$15.00"], ["fifty", "$15.50", "15th", "3:15", "fifteen hundred"]),
    ("party size", "6", ["six of us", "a table for 6 at 7"], ["sixteen", "four people at six", "$6", "the 6th"]),
    ("address", "42 Elm Street, Apt 3", ["forty two elm st apartment three", "42 Elm Street and it's apartment number 3"], ["420 Elm Street, Apt 3", "42 Elm Road, Apt 3", "42 Elm Street"]),
    ("topping", "extra cheese", ["Extra, um, cheese!"], ["cheese, nothing extra", "extra cheesecake"]),
]  # fmt: skip
SPANISH = [
    ("teléfono", "612 334 055", ["seis doce, treinta y tres, cuatro, cero cinco cinco", "seis uno dos doble tres cuatro cero cincuenta y cinco"], ["612 334 55"]),
    ("fecha", "2027-04-03", ["el tres de abril", "3/4/2027"], ["4/3/2027", "trece de abril"]),
    ("hora", "20:45", ["a las nueve menos cuarto de la noche", "las ocho y cuarenta y cinco"], ["las nueve y cuarto"]),
    ("importe", "1.250,50 €", ["mil doscientos cincuenta euros con cincuenta"], ["mil doscientos cincuenta euros"]),
    ("nombre", "Núñez", ["soy nunez"], ["Muñoz"]),
]  # fmt: skip


@pytest.mark.parametrize(
    ("language", "kind", "expected", "heard", "correct"),
    [
        (language, kind, expected, heard, heard in right)
        for language, rows in {"en": ENGLISH, "es": SPANISH}.items()
        for kind, expected, right, wrong in rows
        for heard in right + wrong
    ],
)
def test_entity(language, kind, expected, heard, correct):
    found = earwitness.entity(kind, expected, heard, language=language)
    assert found.correct == correct, found.reason


def test_a_date_in_figures_is_not_guessed():
    def correct(language):
        return earwitness.entity("date", "3/4/2027", "March 4th", language=language).correct

    assert (correct("en-US"), correct("en-IE"), correct("en")) == (True, False, False)
    assert earwitness.entity("date", "2027-03-05", "this Friday", today=date(2027, 3, 1)).correct


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("phoneNumber", "phone"),
        ("number_of_guests", "count"),
        ("email_address", "email"),
        ("airport_code", "code"),
    ],
)
def test_a_fields_name_tells_its_type(name, kind):
    assert kind_of(name) == kind


@given(st.integers(0, 10**9 - 1), st.sampled_from(["en", "es"]))
def test_any_spoken_number_is_read(number, language):
    spoken = num2words(number, lang=language).replace(",", "")
    assert normalised(spoken, vocabulary(language)) == [str(number)]


@given(st.text("0123456789", min_size=7, max_size=12), st.data())
def test_a_number_with_a_digit_lost_added_or_changed_never_passes(number, data):
    at, digit = data.draw(st.integers(0, len(number))), data.draw(st.sampled_from("023456789"))
    other = (
        number[:at]
        + data.draw(st.sampled_from(["", digit]))
        + number[at + data.draw(st.integers(0, 1)) :]
    )
    spoken = " ".join(num2words(int(each)) for each in other)
    abroad = number == "1" + other or "00" in {number[:2], other[:2]}
    for kind in ("code",) if abroad else ("phone", "code"):
        assert earwitness.entity(kind, number, f"It is {spoken}, thanks").correct == (
            other == number
        )


@given(
    *[
        st.lists(
            st.sampled_from(
                "the 1 oh double : . / - $ may past to at am dot A é ² 12:60 00 point hundred a".split(
                    " "
                )
            ),
            max_size=9,
        )
    ]
    * 2,
    st.sampled_from([" ", ""]),
)
def test_no_text_crashes_a_comparator(expected, heard, gap):
    for kind in (
        "phone",
        "code",
        "name",
        "email",
        "date",
        "time",
        "amount",
        "count",
        "address",
        "x",
    ):
        assert earwitness.entity(kind, gap.join(expected) or "x", gap.join(heard)).reason


def test_the_articles_pair(cli):
    said, heard = (
        "i would like to pay two hundred fifty dollars on the third",
        "I'd like to pay $250 on the 3rd.",
    )
    [found] = cli("wer", said, heard, "--json").rows
    assert (found["wer"], found["raw_wer"]) == (0, approx(0.58, abs=0.005))
    Path("said.txt").write_text("my number is oh eight seven on the twenty first")
    shown = cli("wer", "said.txt", "My number is 87 on the 21st").stdout
    assert "said   my number is 087 on the 21st" in shown and "heard  my number is 87  on" in shown


def test_wer_refuses_what_has_no_rate(cli):
    assert "no words" in cli("wer", "", "hello", code=2).stderr
    assert "no such file" in cli("wer", "said.txt", "hello", code=2).stderr
    assert "choose from en, es" in cli("wer", "a", "a", "--language=fr", code=2).stderr


@given(*[st.lists(st.sampled_from("abcdE"), min_size=1, max_size=40).map(" ".join)] * 2)
def test_wer_agrees_with_jiwer(reference, hypothesis):
    found = earwitness.wer(reference, hypothesis)
    assert found.raw_wer == approx(jiwer.wer(reference, hypothesis))
    assert sum(map(found.raw.count, ["replace", "delete", "insert"])) == found.raw.errors


def test_the_entities_command(cli):
    rows = [("phone", "0871", "oh eight seven one"), ("count", 4, "five"), ("name", "", "Ann")]
    Path("rows.jsonl").write_text(
        "\n".join(
            json.dumps(dict(zip(["type", "expected", "heard"], row, strict=True))) for row in rows
        )
    )
    result = cli("entities", "rows.jsonl", "--json", code=2)
    assert [row["correct"] for row in result.rows] == [True, False, None]
    assert (
        "row 3" in result.stderr
        and "1 of 2 entities right" in cli("entities", "rows.jsonl", code=2).stdout
    )
