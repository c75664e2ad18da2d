goal: Change the number of guests on your booking for {day} to {party_size}.
opening: Hello, I need to change the number of guests on my booking. It is on {day}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [2, 8], said: "There will be {value} of us.", asked: ["change ... to <end>", "new (number|size|total)"]}
  day: [Tuesday, Wednesday, Thursday, Friday, Saturday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
expected: [name, party_size]
