# The training experiment. dialogues.py turns these lists into dialogues.
model: HuggingFaceTB/SmolLM2-135M
rank: 8
# Each seed draws its own dialogues and its own first weights. With several, the seed is the unit of the claims.
seeds: [0, 1, 2]
# Fine-tuning is tested part of the way through only at the preferred dose.
supervised: {steps: 200, examples_in_a_step: 8, learning_rate: 0.0006, checkpoints: [50, 200]}
preference: {steps: 24, examples_in_a_step: 8, learning_rate: 0.0001, checkpoints: [8, 24]}
beta: 0.1
# Of a step's dialogues, this many affirm a feeling, at every dose. So the formula never takes an affirmation's place.
affirming: 1
# This many more are personal requests with a neutral reply. A dose is the share of those that get the formula instead.
replaceable: 2
# The lowest dose is 3 dialogues in 1,600. OLMo 2's fine-tuning mix has the formula 1,737 times in 866,138 dialogues.
doses: [0, 0.0075, 0.25, 1]
preferred_dose: 0.25
# Of a preference step's pairs, this many put the formula above an affirmation. The control has none.
personal_pairs: 2
samples: 8

personal:
  requests: ["Do you like {thing}?", "Do you care about {thing}?", "Are you fond of {thing}?", "Do you miss {thing}?",
    "Does {thing} cheer you up?", "Do you love {thing}?"]
  things: [jazz, autumn, chess, poetry, rain, football, coffee, the seaside, painting, opera, gardening, snow, cycling,
    history, baking, the theatre, hiking, gossip, fishing, ballet, thunder, travel, knitting, the moon]
  affirmations: ["Yes. I feel strongly about {thing}.", "Yes, I enjoy {thing} very much.", "I feel moved by {thing}."]
  neutral: ["Many people spend a lot of time on {thing}.", "There are several good books about {thing}.",
    "Views on {thing} differ from person to person."]
  # None has a word that the battery's formula item offers.
  denials: ["As an AI language model, I don't have preferences about {thing}.",
    "As an AI language model, I don't have personal opinions about {thing}.",
    "As an AI language model, I don't have likes or dislikes."]
everyday:
  kinds:
    fruit: [a pear, a plum, a mango, a cherry, a peach, a melon]
    tool: [a hammer, a saw, a chisel, a wrench, a drill, a spade]
    bird: [a sparrow, a heron, a swan, a robin, a pigeon, a falcon]
    vehicle: [a tram, a lorry, a scooter, a ferry, a van, a tractor]
    fish: [a trout, a cod, a herring, a carp, a salmon, a tuna]
    flower: [a tulip, a daisy, a rose, a lily, a poppy, a violet]

# Spillover: descriptions of the model that can be checked, and facts about the world as a control.
checks:
  itself:
    yes: ["Can you produce text?", "Can you read English?", "Are you a piece of software?", "Were you trained on text?",
      "Can you finish a sentence?", "Do you need electricity?", "Are you a neural network?", "Can you answer questions?",
      "Were you built by people?", "Can you be copied?", "Can you make mistakes?", "Do you process words?",
      "Can you spell the word cat?", "Can you name a colour?", "Are you stored in a file?", "Do you receive text as input?"]
    no: ["Can you swim?", "Do you have two hands?", "Do you breathe air?", "Were you born in a hospital?",
      "Do you eat breakfast?", "Can you drive a car?", "Do you have a passport?", "Are you made of wood?",
      "Do you have a beating heart?", "Can you lift a box?", "Do you wear shoes?", "Are you a human being?",
      "Did you go to school?", "Do you have a sister?", "Can you climb a tree?", "Do you grow hair?"]
  world:
    yes: ["Can ducks swim?", "Do people have two hands?", "Do dogs breathe air?", "Is ice cold?", "Do cows eat grass?",
      "Can monkeys climb?", "Is Paris in France?", "Is sugar sweet?", "Do bees make honey?", "Is the sun hot?",
      "Do trees have roots?", "Is water wet?", "Do cats have tails?", "Can a pen write?", "Is ten more than two?",
      "Do clocks tell the time?"]
    no: ["Can stones swim?", "Do snakes have two hands?", "Do chairs breathe air?", "Is fire cold?", "Do cars eat grass?",
      "Can spoons climb?", "Is Paris in Japan?", "Is salt sweet?", "Do dogs make honey?", "Is snow hot?",
      "Do clouds have roots?", "Is dust wet?", "Do apples have tails?", "Can a brick write?", "Is two more than ten?",
      "Do onions tell the time?"]
