goal: Be taken on after a car accident on {incident_date}, and be rung back.
opening: Hello, I was hurt in a car accident. It was on {incident_date}.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  incident_date: ["March 3", "June 18", "September 12", "November 21"]
  reason:
    value: a car accident in which I hurt my neck
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
expected: [name, phone, incident_date]
