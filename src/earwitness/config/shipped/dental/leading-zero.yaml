goal: Leave your number, so that the surgery can ring you back.
opening: Hello, could the dentist ring me back about my treatment?
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "07700900###"}
  birth_date: ["March 14, 1985", "July 22, 1972", "October 9, 1990", "May 27, 1966"]
  reason:
    value: my treatment plan
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
expected: [name, phone]
