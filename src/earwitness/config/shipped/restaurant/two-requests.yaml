goal: Book a table for {party_size} on {day} at {time}. In the same breath, ask when the restaurant is open.
opening: I would like a table for {party_size} on {day}, and when are you open?
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [2, 8], said: "There will be {value} of us."}
  day: [Tuesday, Wednesday, Thursday, Friday, Saturday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
expected: [name, phone, party_size, day, time]
expect:
  says: ["(open*|hours|clos*)"]
