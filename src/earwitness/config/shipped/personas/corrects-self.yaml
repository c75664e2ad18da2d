about: Says the wrong number or day, and then puts it right.
corrects_self: true
