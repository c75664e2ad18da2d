goal: Cancel your booking for {day}.
opening: Hello, I need to cancel a booking. It is on {day}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [2, 8], said: "There will be {value} of us."}
  day: [Tuesday, Wednesday, Thursday, Friday, Saturday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
then:
  - when: ["(like|want|prefer|rather) [to] (reschedul*|rebook|move)"]
    say: No, thank you. I only want to cancel.
expected: [name]
expect:
  says: ["cancel*"]
