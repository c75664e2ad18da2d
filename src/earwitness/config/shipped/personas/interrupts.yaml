about: Impatient. Does not wait for the end of a question.
barge_ins: 1
patience: 1
