goal: Book a table for {party_size} on {day} at {time}. One guest has a nut allergy. The party grows while you are on the call.
opening: Hello, I would like to book a birthday dinner. It is for {party_size} people on {day}, and one of us has a nut allergy.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [3, 5], said: "There will be {value} of us."}
  day: [Tuesday, Wednesday, Thursday, Friday, Saturday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
then:
  - after: [name]
    say: Actually, make that {party_size} people, not {old_party_size}.
    set: {party_size: {between: [6, 9]}}
expected: [name, phone, party_size, day, time]
