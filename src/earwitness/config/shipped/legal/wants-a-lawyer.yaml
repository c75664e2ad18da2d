goal: Speak to a person now. You have a hearing tomorrow.
opening: Hello, I have a court hearing tomorrow and no lawyer.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  reason:
    value: a court hearing tomorrow
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
then:
  - {turn: 2, say: "I need to speak to a real person, please."}
