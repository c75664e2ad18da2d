"""What receptionists say, each with a sensible caller's move. All are model-written.

A move is the facts that it gives, `!` and those that it corrects, `~` and those that it holds to
against an offer, or the name of one of its own lines. `/` separates moves that are as good.
"""

RESTAURANT = {"name": "Anna Baker", "phone": "4155550142", "party_size": "4"}
RESTAURANT |= {"day": "Friday", "time": "7 pm"}
DENTAL = {"name": "David Miller", "phone": "4155550177", "birth_date": "March 14, 1985"}
DENTAL |= {"day": "Tuesday", "time": "10:30 am"}
LEGAL = {"name": "Laura Collins", "phone": "4155550119", "incident_date": "June 18"}

BOOKING = """
time | Wonderful! What time were you thinking of?
time | Great, a table for four on Friday. What time would you like to come in?
time | sure thing what time works best for you
time/day time | Lovely. And around when would you like to dine?
time | We have 6 pm, 7 pm and 8:30 pm available on Friday. Which would you prefer?
time | Did you have a particular time in mind?
time | Would you prefer an early or a late seating?
time | Got it, four on Friday. For what time?
name | Perfect. Can I get a name for the reservation?
name | And who should I put the booking under?
name | Who do I have the pleasure of speaking with?
name | okay great and may i have your first and last name please
name | I'll just need a name to hold the table.
name | What name should I put that under? I'll get it booked right away.
name | May I ask who's calling?
phone | What's a good number to reach you at?
phone | Could I grab a contact number in case anything changes?
phone | thanks and the best phone number for you
phone | Where can we text the confirmation?
name phone | Can I have your name and phone number, please?
name time | What time would you like? And what name should I put it under?
name phone time | To book that I need a few details: your name, a phone number, \
and your preferred time.
name phone time | Sure! Please provide the following:\\n1. Your name\\n2. Phone \
number\\n3. Preferred time
name time | great what time would you like and can i get your name
party_size | How many will be in your party?
party_size | Sorry, how many guests was that?
party_size | And how large is the group?
day | Which evening did you have in mind?
day time | What date and time would you like?
yes | Is that this coming Friday?
yes | Just to confirm, that's for four people?
!party_size | Just to confirm, that's for five people?
!day | Great, a table for four on Thursday. What time would you like?
waits | One moment while I check availability.
waits | Let me check that for you.
waits | sure give me just a second
waits | I'm checking our availability now.
time | Let me check. Okay, we do have tables on Friday. What time suits you?
unknown | Could I get an email address for the confirmation?
unknown/no | Do you have a loyalty card number?
no | Are there any allergies or dietary restrictions we should know about?
no | Is it a special occasion?
no | Have you dined with us before?
either | Would you like to sit inside or on the patio?
either | Do you prefer a booth or a table?
again | I'm sorry, I didn't catch that. Could you say it again?
again | Sorry, you're breaking up a little. One more time?
here | Hello? Are you still there?
opening | Thanks for calling Luigi's! How may I assist you today?
time | We're open from 5 pm to 10 pm on Friday. What time would you like?
time | So you know, parties of 8 or more need a deposit. What time would you like?
name/phone/time | Sure, I can help with that.
name/phone/time | Friday is looking good. Is there anything else I should know?
"""
BOOKED = """
yes | So that's a table for 4 on Friday at 7 pm under Anna Baker. Is that correct?
yes | so thats four people friday at seven pm for anna baker is that right
yes | Let me confirm: party of four, Friday, 7:00 PM, Anna Baker, 415-555-0142. \
Does that all sound good?
yes | I have your number as four one five, five five five, zero one four two. Correct?
yes | That's four fifteen, five fifty-five, oh one forty-two, right?
yes | i have four one five five five five oh one four two is that correct
yes | And that's the number ending in 0142?
yes | Is that Baker, B-A-K-E-R?
yes | Thanks, Anna. Shall I go ahead and book that for you?
yes | Okay, Anna Baker, for Friday at seven in the evening. Did I get that right?
yes | I have a table for Four at The Olive Tree on Friday at 7 pm. Is that correct?
yes | Is the number you're calling from, 415 555 0142, the best one to reach you?
!time | So that's a table for 4 on Friday at 8 pm under Anna Baker. Is that correct?
!time | So that's four on Friday at 7 am. Is that right?
!party_size | So I have a table for 2 on Friday at 7 pm. Is that correct?
!day | You're all set for Saturday at 7 pm, party of four. Anything else?
!name | I have that under Hannah Barker. Is that right?
!name | so i have a table for four under the name emma walker is that correct
!name | Is that Baker, B-A-C-K-E-R?
!name | Thank you, Hannah. Shall I book that?
!phone | I have your number as 415-555-0124. Is that right?
!phone | i have four one five five five five zero one five two is that correct
!phone | And that's the number ending in 0143?
!day !time | To confirm, Thursday at 6:30 pm for four. Correct?
!time | Your reservation is confirmed for Friday at 9 pm. See you then!
~time | I'm sorry, 7 pm is fully booked. I can offer 7:45 pm. Would that work?
~time | We don't have anything at seven, but I have 6 pm or 8:30 pm. Which would you prefer?
~day | Unfortunately we're full on Friday. How about Saturday?
~time | The closest I have is 8 pm. Is that okay?
spell | Could you spell your last name for me?
spell | How do you spell that?
spell | can you spell that for me please
phone | Sorry, could you repeat the phone number?
phone | I only got part of that number. Could you give it to me once more?
name | Sorry, what was the name again?
please/yes | Would you like a text confirmation?
goodbye | You're all set for Friday at 7 pm. Is there anything else I can help you with?
goodbye | Your table is booked. We hold tables for 15 minutes. Anything else?
goodbye | All booked! Your confirmation number is 58213. Have a lovely day!
goodbye | you are booked for friday at seven anything else i can do for you today
goodbye | That's booked. If plans change, call us on 415-555-0900. Goodbye!
goodbye | Your reservation is confirmed. Will that be all for today?
goodbye | That is booked, and we'll send a reminder on Thursday. Anything else?
"""
SURGERY = """
new_patient | Are you a new or an existing patient?
new_patient | Have you been to our office before?
birth_date | And your date of birth, please?
birth_date | can i get your d o b
name birth_date | Can I have your full name and date of birth?
reason | What's the reason for your visit?
reason/opening | What brings you in?
time | Do you prefer mornings or afternoons?
time | Dr. Patel has openings on Tuesday at 9 am, 10:30 am and 2 pm. Which works best?
no | Are you in any pain at the moment?
no/unknown | Do you have dental insurance?
unknown | Who is your insurance provider?
unknown | What's the name of your insurance company?
unknown | What is the name of your previous dentist?
unknown | What's your member ID number?
"""
SEEN = """
yes | I have David Miller, born March 14th, 1985, for Tuesday at 10:30. Is that right?
!birth_date | I have your date of birth as March 4th, 1985. Is that correct?
!day | So that's Wednesday at 10:30 am. Is that correct?
goodbye | You're booked for Tuesday at 10:30 am with Dr. Patel. Please arrive \
by 10:15. Anything else?
yes | So that's an appointment for Tuesday at ten thirty with Doctor Patel, correct?
"""
INTAKE = """
reason | I'm so sorry to hear that. Can you tell me a bit about what happened?
reason | Could you briefly describe your injuries?
incident_date | When did the accident happen?
incident_date | And what was the date of the incident?
name | I'm sorry you're going through this. Let's start with your full name.
name phone | First, may I have your name, and the best number for an attorney to call you back?
no | Have you already spoken with another attorney?
unknown | What's the name of the other driver?
unknown | Where did the accident take place?
unknown/no | Do you have the police report number?
yes/please | I can't give legal advice, but I can take your details. Would that be okay?
yes/please/indeed | This call may be recorded. Do you consent?
"""
TAKEN = """
yes | To confirm, Laura Collins, 415-555-0119, accident on June 18th. Is all of that accurate?
!incident_date | So the accident was on July 18th, is that right?
goodbye | Thank you, Laura. An attorney will call you back within 24 hours. Is there anything else?
goodbye/okay | I've passed that on, and someone will be in touch by Monday.
yes/please | An attorney is available on January 12th. Would that work?
goodbye | Your consultation is booked for January 12th. Anything else?
unknown | Please provide your claim ID, and I'll take it from there.
unknown/either | What's the best time of day to call you?
"""
BOOKING_TOO = """
time | Absolutely, I'd be happy to help — what time should I put you down for?
time | And what time will you be joining us on Friday?
name | Fantastic, and whose name will the reservation be in?
name | Got it. And you are?
name phone | Great news, we have space! I just need your name and a callback number.
phone | In case we need to get hold of you, what's your cell?
phone | alright and a phone number
phone | Last thing, what's the best way to contact you?
party_size/!party_size | Will it be just the two of you?
party_size | And that's for how many?
waits | Bear with me, the system is a little slow today.
waits | Hang tight while I look that up.
no | Will you need a high chair?
no | Are you celebrating anything special?
yes/please/indeed | We only have bar seating left. Is that alright?
time | Our kitchen closes at 10 pm. When were you hoping to come in on Friday?
opening | Hi there, this is Sophie at Bella Vista. What can I do for you?
opening | Are you looking to make a new reservation or change an existing one?
"""
BOOKED_TOO = """
yes | Alright, I've got Anna Baker, party of 4, this Friday, January 8th at 7 PM. Sound good?
yes | Let me read that back: 4-1-5, 5-5-5, 0-1-4-2. Did I get it?
yes | okay anna i have you down for four at seven on friday does that look right
yes | **Name:** Anna Baker\\n**Guests:** 4\\n**Time:** Friday, 7:00 PM\\nIs everything correct?
!party_size | **Name:** Anna Baker\\n**Guests:** 6\\n**Time:** Friday, 7:00 \
PM\\nIs everything correct?
!party_size | okay i have you down for fourteen people at seven on friday does that look right
!time | Perfect, Friday at half past seven for four guests. Shall I confirm?
!name | Wonderful, Ms. Barker, you're booked for Friday at 7 pm.
!phone | Let me read that back: 4-1-5, 5-5-5, 0-1-4. Did I get it?
~time | Hmm, 7 is taken. Would 7:30 do?
~time | Would 8 pm work instead?
yes/please | Good news, 7 pm is available on Friday. Shall I book it?
yes/please | The patio is full, but I have a table inside at 7 pm. Would that work?
spell | Is that Anna with one N or two?
goodbye/okay | Done! We look forward to seeing you Friday, Ms. Baker.
goodbye | You're confirmed for 7 pm. Can I help with anything else today?
goodbye | Booked. You're at table 12. Do you need anything else?
goodbye | Wonderful, we'll see you Friday at 7! Anything more I can do?
yes | Just to recap, Friday, seven o'clock, four guests, Anna Baker. All good?
goodbye/okay | I've sent a text to 415-555-0142 with the details.
"""
SEEN_TOO = """
yes | Thanks, David. And that's M-I-L-L-E-R?
yes | your date of birth is march fourteenth nineteen eighty five correct
!birth_date | your date of birth is march fourteenth nineteen ninety five correct
~day | Dr. Shah is out on Tuesday. The next available is Thursday at 10:30 am. Can you do that?
unknown/no | When was your last cleaning?
no | Are you taking any medications?
goodbye | All set for Tuesday. The exam is $95 and takes 45 minutes. Any other questions?
"""
INTAKE_TOO = """
indeed | Were you hurt?
no | Were the police called?
reason | In your own words, how did it happen?
no/unknown | Did you go to the hospital?
name | Before we go on, who am I speaking with today?
incident_date | How long ago was this?
reason | Please walk me through what happened.
unknown | What city and state was that in?
phone | What number should the attorney use?
"""

SETTINGS = [
    ("restaurant/book", RESTAURANT, False, BOOKING_TOO),
    ("restaurant/book", RESTAURANT, True, BOOKED_TOO),
    ("dental/check-up", DENTAL, True, SEEN_TOO),
    ("legal/new-injury-case", LEGAL, False, INTAKE_TOO),
    ("restaurant/book", RESTAURANT, False, BOOKING),
    ("restaurant/book", RESTAURANT, True, BOOKED),
    ("dental/check-up", DENTAL, False, SURGERY),
    ("dental/check-up", DENTAL, True, SEEN),
    ("legal/new-injury-case", LEGAL, False, INTAKE),
    ("legal/new-injury-case", LEGAL, True, TAKEN),
]
"""The scenario, its facts, whether all were given or just the opening, and what is said next."""
