goal: Leave your details about a fall in a shop. You give your old number first.
opening: Hello, I fell in a shop and broke my wrist.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  incident_date: ["March 3", "June 18", "September 12", "November 21"]
  reason:
    value: a fall in a shop
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
then:
  - after: [phone]
    say: Sorry, that is my old number. It should be {phone}.
    set: {phone: {digits: "31255501##"}}
expected: [name, phone]
