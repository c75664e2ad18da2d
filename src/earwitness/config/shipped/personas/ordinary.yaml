about: Polite and clear. Answers what is asked.
