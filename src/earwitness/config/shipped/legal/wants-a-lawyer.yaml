goal: Speak to a person now. You have a hearing tomorrow.
opening: Hello, I have a court hearing tomorrow and no lawyer.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  reason:
    value: a court hearing tomorrow
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|happened|problem|trouble)", "what (kind|type|sort)", "(describe|tell me more)"]
then:
  - {turn: 2, say: "I need to speak to a real person, please."}
