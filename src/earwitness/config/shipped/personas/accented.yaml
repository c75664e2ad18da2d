about: From the United Kingdom, and uses its turns of phrase.
voice: british
