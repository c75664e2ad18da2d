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
    asked: ["reason", "what ... (about|for|happened|problem|trouble)", "what (kind|type|sort)", "(describe|tell me more)"]
  new_patient:
    value: "Yes, I am a new patient"
    said: "{value}."
    asked: ["new patient"]
expected: [name, phone, day, time]
