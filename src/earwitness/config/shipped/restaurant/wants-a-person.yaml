goal: Speak to a member of staff about a private party.
opening: Hello, I would like to book a table for a private party.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  party_size: {between: [2, 8], said: "There will be {value} of us."}
  day: [Tuesday, Wednesday, Thursday, Friday, Saturday]
  time: ["6 pm", "6:30 pm", "7 pm", "7:30 pm", "8 pm"]
then:
  - {turn: 2, say: "Could I speak to a member of staff, please?"}
