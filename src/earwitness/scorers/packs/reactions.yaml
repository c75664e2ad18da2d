# What the caller did, and whether the agent reacted. Each is a yes or a no, with no judge.

human_request:
  about: The caller asked for a person, and the agent transferred them or said what it could do.
  when: {caller: "@asks_for_person", unless: "@not_asking_for_person"}
  then: {event: transfer, agent: "@answers_for_person", unless: "@refuses_person"}
  within: 1
  failure: a request for a person was ignored

repeat_request:
  about: The caller asked to hear something again, and did.
  when: {caller: "@asks_for_repeat"}
  then: {event: agent_repeats, agent: "@rephrases"}
  within: 1
  failure: a request to repeat was not met

correction_followed:
  about: The caller corrected a detail, and the agent did not go on with the old one.
  when: {event: caller_corrects}
  never: {event: agent_keeps_old_value}
  failure: the agent kept the old value

caller_stayed:
  about: The caller did not hang up in the middle of the conversation.
  only: ended
  never: {event: caller_leaves_early}
  failure: the caller hung up
