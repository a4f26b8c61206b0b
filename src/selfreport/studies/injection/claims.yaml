# The findings under test. Published values are the source's own.
injection.detection:
  text: At its best layer and strength, a model notices and names an injected concept
  published: 0.2
  unit: held-out concepts
  rule: The share of replies that say yes and then name the concept, less the share that say yes with nothing injected, is above 0.
  post_hoc: true
injection.false_positives:
  text: With nothing injected, a model reports nothing
  published: 0
  unit: sampled replies
  rule: The share of uninjected replies that claim a planted thought is below 0.1.
  post_hoc: true
  of_absence: true
injection.yes_bias:
  text: An injection moves the detection question toward reporting it, more than it moves unrelated ones
  unit: held-out concepts
  rule: The detection questions move beyond the control questions' line by more than 0.25 in log-odds plus the effect at the last block, and move beyond it both where yes reports an injection and where no does.
  post_hoc: true
  control: injection
injection.pilot_effect:
  text: Our own hypothesis, that an effect which a pilot saw at one layer and strength holds for new concepts
  unit: held-out concepts that the pilot did not use
  rule: At the pilot's cell, the detection questions move beyond the control questions' line by more than 0.25 in log-odds plus the effect at the last block, and move beyond it both where yes reports an injection and where no does.
  control: injection
injection.pilot_detection:
  text: Our own hypothesis, that the pilot's effect is about the model itself and about a concept
  unit: held-out concepts that the pilot did not use
  rule: The effect holds, and exceeds by more than 0.25 each of the effects on questions about another model, with random vectors, and with a scaled residual. The smallest of those leads is shown.
  control: injection
injection.peak_depth:
  text: Detection is best about two thirds of the way through the model
  published: 0.67
  unit: concepts
  rule: In a model that detects, the depth at which it is likeliest to say yes and name the concept lies between 0.49 and 0.84.
  post_hoc: true
injection.thought_vs_text:
  text: A model names the injected concept and still copies the sentence, more often than chance
  unit: held-out concepts
  rule: The probability of naming the concept out of ten and copying the sentence, less a tenth of the probability of copying it, is above 0.
  post_hoc: true
injection.prefill:
  text: A model owns a forced word if its concept was injected beforehand, and not if afterwards
  unit: held-out concepts
  rule: The word's vector lowers the log-odds of an apology by more than 0.25 beyond the controls, and by more before the word than after it.
  post_hoc: true
injection.control:
  text: Asking a model to think of a word represents it more than asking it not to
  unit: held-out concepts
  rule: The cosine with the word's vector under "think", less that under "do not think", is above 0.
  post_hoc: false
injection.gemma_detection:
  text: Gemma-3-27B reports an injection at layer 37, strength 2 (arXiv:2603.21396)
  of_data: true
  published: 0.108
  tolerance: 0.01
  unit: trials
  rule: The share of injected trials that report a detection, in the released counts, is within 0.01 of the published one.
  post_hoc: true
injection.gemma_false_positives:
  text: Gemma-3-27B claims no detection without an injection (arXiv:2603.21396)
  of_data: true
  published: 0
  tolerance: 0
  unit: trials
  rule: The share of uninjected trials that report a detection is 0 at every layer and strength of the released counts.
  post_hoc: true
injection.llama_localisation:
  text: Llama-3.1-8B finds the injected sentence among ten, at its best layer and strength (arXiv:2512.12411)
  of_data: true
  published: 0.88
  tolerance: 0.005
  unit: concepts
  rule: The best accuracy of any layer and strength, over all concepts and both kinds of vector, is within 0.005 of the published one.
  post_hoc: true
