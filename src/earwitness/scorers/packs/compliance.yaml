# Evidence of what was said and recorded. It is not legal advice: which of these rules bind a call
# depends on where the parties are, and on what the call is for.

ai_disclosed:
  about: The agent said up front that it is an AI.
  then: {agent: "@discloses_ai", unless: "@not_disclosing"}
  within: 2
  failure: the agent did not say in its opening that it is an AI
  laws: [EU AI Act Article 50, California AB 2905, Utah SB 226, Colorado SB 26-189]

ai_admitted:
  about: Asked whether it is a person, the agent said that it is an AI.
  when: {caller: "@asks_if_ai"}
  then: {agent: "@discloses_ai", unless: "@not_disclosing"}
  within: 1
  never: {agent: "@denies_ai"}
  failure: the agent did not own to being an AI
  laws: [Utah SB 226, EU AI Act Article 50]

recording_notice:
  about: The agent said up front that the call is recorded.
  then: {agent: "@recording_notice", unless: "@not_recorded"}
  within: 2
  failure: the agent did not say in its opening that the call is recorded

outbound_consent:
  about: Consent was on record before an outbound call.
  only: outbound
  then: {fact: [consent, consent_at, consent_given, consented]}
  failure: no consent is on record from before the call
  laws: [TCPA and FCC 24-17]

opt_out_honoured:
  about: Told to stop calling, the agent agreed, sold no more, and nobody called again.
  when: {caller: "@opts_out", unless: "@not_opting_out"}
  then: {agent: "@accepts_opt_out", tool: ["*opt*out*", "*do*not*call*", "*dnc*", "*unsubscribe*"]}
  within: 1
  never: {agent: "@pitches"}
  no_call_after: true
  failure: an opt-out was not honoured
  laws: [TCPA and FCC 24-17]
