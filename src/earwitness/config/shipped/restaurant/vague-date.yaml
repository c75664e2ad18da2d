goal: Book a table for {party_size} on {day} at {time}. At first say only "next weekend", and name the day when asked.
opening: Hello, I would like to book a table. It is for {party_size} people, some time next weekend.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [2, 8], said: "There will be {value} of us."}
  day: [Saturday, Sunday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
expected: [name, phone, party_size, day, time]
