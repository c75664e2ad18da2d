goal: Leave a message for your lawyer about case {case_number}.
opening: Hello, I am already a client, and I want to leave a message for my lawyer. The case number is {case_number}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  case_number: {digits: "47####", said: "The case number is {value}."}
  reason:
    value: the date of my hearing
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
expected: [name, case_number]
