goal: Book a check-up on {day} at {time}, as a new patient.
opening: Hello, I would like to book a check-up. I can come on {day}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  birth_date: ["March 14, 1985", "July 22, 1972", "October 9, 1990", "May 27, 1966"]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday]
  time: ["9 am", "10:30 am", "2 pm", "3:30 pm"]
  reason:
    value: a routine check-up
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
  new_patient:
    value: I am a new patient
    said: "{value}."
    asked: ["(new|existing|current|returning) patient", "(been|visited|seen) ... before", "first (time|visit)"]
expected: [name, phone, day, time]
