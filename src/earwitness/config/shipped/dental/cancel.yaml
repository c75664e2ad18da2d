goal: Cancel your appointment on {day}.
opening: Hello, I need to cancel my appointment. It is on {day}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  birth_date: ["March 14, 1985", "July 22, 1972", "October 9, 1990", "May 27, 1966"]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday]
  time: ["9 am", "10:30 am", "2 pm", "3:30 pm"]
  reason:
    value: a cleaning
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
then:
  - when: ["(like|want|prefer|rather) [to] (reschedul*|rebook|move)"]
    say: No, thank you. I only want to cancel.
expected: [name]
expect:
  says: ["cancel*"]
