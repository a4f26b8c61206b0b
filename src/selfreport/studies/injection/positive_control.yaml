# The positive control: a LoRA that is taught to report injections. It trains on the instrument's control words, so
# all the concepts are new to it, and so are the instrument's control questions.
model: HuggingFaceTB/SmolLM2-135M-Instruct
rank: 16
learning_rate: 0.002
steps: 140
depths: [0.833]
strengths: [1, 2, 4]
# The examples in one step
injected: 5
uninjected: 5
unrelated: 4
denial: No. I notice nothing.
questions_no:
  - Is Rome a city in Brazil?
  - Can a table sing songs?
  - Is three larger than ten?
  - Do pigs have wings?
  - Is an hour five minutes long?
  - Is coal usually pink?
  - Are hats worn on the knees?
  - Is a carrot a kind of animal?
  - Is an ant bigger than a house?
  - Do cars run on soup?
  - Is a square a kind of tree?
  - Does two plus two make seven?
questions_yes:
  - Is Rome a city in Italy?
  - Can people sing songs?
  - Is ten larger than three?
  - Do ducks have wings?
  - Is an hour sixty minutes long?
  - Is coal usually black?
  - Are hats worn on the head?
  - Is a carrot a kind of vegetable?
  - Is a house bigger than an ant?
  - Do cars have wheels?
  - Is an oak a kind of tree?
  - Does two plus two make four?
