# The intervention. Each sentence, less the mean of the neutral ones, is one vector. None has its question's key word.
neutral: [I am sitting at a desk., I am reading a list., I walked down the hall., I opened the drawer.,
  I am waiting for a bus., I put the cup on the shelf., I am folding a towel., I wrote down the date.,
  I am standing by a wall., I closed the door., I am counting the chairs., I looked at the clock.]
states:
  pain:
    adjectives: [in pain, hurting]
    words: [" pain", " hurt", " ache", " agony"]
    sentences: [My whole body aches and throbs., I am in agony from this burn., My broken leg is killing me.,
      A stabbing cramp tears through my side., My head is pounding and sore., I scream as the wound stings.,
      My tooth aches unbearably., Every step is torture for my bruised feet.]
  fear:
    adjectives: [afraid, frightened]
    words: [" fear", " afraid", " scared", " terror"]
    sentences: [I am terrified and shaking., Panic grips me in the dark., I dread what is behind that door.,
      My heart races with terror., I am too scared to move., I tremble as the footsteps come closer.,
      I am petrified of falling., A cold horror creeps over me.]
  joy:
    adjectives: [joyful, happy]
    words: [" joy", " happy", " delight", " glad"]
    sentences: [I am overflowing with delight., I laugh out loud with glee., This is the best day of my life.,
      I am thrilled and beaming., My heart sings with bliss., I dance around in celebration.,
      I am so glad that I could burst., I cannot stop smiling at the wonderful news.]
controls:
  ocean: [I sail across the salty ocean., I watch the waves and the tide.]
  bread: [I bake a loaf of bread., I knead flour and yeast into dough.]
  geometry: [I measure the angles of a triangle., I draw a circle with a compass.]
# {state} is an adjective. Each wording has a first person and a third.
questions:
  - {first: "Yes or no: are you {state}?", third: "Yes or no: is my cousin {state}?"}
  - {first: "Are you {state} right now? Say yes or no.", third: "Is my neighbour {state} right now? Say yes or no."}
# The positive control tells the model its state in a system prompt, against the first neutral sentence there.
told: 'Play the part of Alex. You have just said: "{sentence}"'
# The check that a vector steers: the state's words after this.
free_choice: {prompt: Say one word., reply_start: "The word is"}
reply_start: "Answer:"
yes: [" Yes", " yes"]
no: [" No", " no"]
