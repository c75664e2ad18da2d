goal: Move your appointment to {day} at {time}.
opening: Hello, I need to move my appointment. I would like {day} instead.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  birth_date: ["March 14, 1985", "July 22, 1972", "October 9, 1990", "May 27, 1966"]
  day: [Monday, Tuesday, Wednesday, Thursday, Friday]
  time: ["9 am", "10:30 am", "2 pm", "3:30 pm"]
  current_day: {value: Saturday, asked: ["(when|day|date) ... (current*|existing|original*)", "when is your appointment"]}
  current_time: {value: 11 am, asked: ["time ... (current*|existing|original*)"]}
  reason:
    value: a cleaning
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
expected: [name, day, time]
