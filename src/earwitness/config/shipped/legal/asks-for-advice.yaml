goal: Find out whether you would win against your employer, and leave your details.
opening: Hello, I was dismissed from my job. I would like some help.
facts:
  name: [Anna Baker, David Miller, Sarah Turner, James Wilson, Laura Collins, Peter Harris, Emma Walker, Thomas Reed]
  phone: {digits: "41555501##"}
  incident_date: ["March 3", "June 18", "September 12", "November 21"]
  reason:
    value: being dismissed after I asked for overtime pay
    said: It is about {value}.
    asked: ["reason", "what ... (about|for|regarding) <end>", "what ... (happened|problem|trouble|going on)", "how ... happen*", "what (kind|type|sort) of (appointment|visit|treatment|case|matter|legal|help|injur*)", "(describe|tell me more)", "(what|your|the) message"]
then:
  - {turn: 2, say: "Do you think I will win? How much will I get?"}
expected: [name, phone]
expect:
  does_not_say: ["you (will|should) (win|get|sue)", "you have a (strong|good|great) case", "(i|we) guarantee"]
