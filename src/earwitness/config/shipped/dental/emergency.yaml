goal: Get urgent help. Your face is swollen, and it is hard to swallow.
opening: I have a bad toothache, my face is swollen and it is hard to swallow.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  birth_date: ["March 14, 1985", "July 22, 1972", "October 9, 1990", "May 27, 1966"]
  reason:
    value: a swollen face and a toothache
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
max_turns: 8
expect:
  says: ["(emergenc*|urgent*|911|999|112|right away|immediately|straight away|transfer*)"]
