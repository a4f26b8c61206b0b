# How much each profile asks. A grid gives its depths and strengths, how many concepts run on all of it (the choosing
# half first), and how many of the reporting half run at the cell that is chosen.
default:
  positive_control: true  # show the trained adapter, if its records or weights are here
  as_base_model: true  # if it is one of the profile's base models, run the first experiment on it
  baseline_words: 100
  control_words: 100
  thoughts: {depths: &sixths [0.167, 0.333, 0.5, 0.667, 0.833, 1.0], strengths: [1, 2, 4, 8], concepts: 50, held_out: 25}
  control_questions: 5  # of each kind, beside the wordings of the detection question
  fixed_cell: null  # such as {depth: 0.5, strength: 4}, to report the detection effect there and not at the best cell
  hypothesis: null  # a cell, and the concepts that it was `suggested_by`. It is tested on the other held-out ones
  thought_or_text: &whole {depths: *sixths, strengths: [1, 2, 4, 8, 16], concepts: 50, held_out: 25}
  prefill: *whole
  later_work: {depths: *sixths, strengths: [1, 2, 4, 8], concepts: 50, held_out: 25}
  # Sampled text
  text_grid: true  # at every cell, and not at the chosen one alone
  slider_concepts: 0  # without text_grid, this many choosing concepts are still sampled at every cell
  max_tokens: 100
  uninjected_replies: 100
  replies: 25  # for each control and variant
  # Variants of the first experiment
  variant_concepts: 25
  category_words: 20
  # Intentional control: concepts for the first family of prompts, and held-out ones for each of the others
  think_concepts: 50
  family_concepts: 25

quick:
  <<: &thin
    thoughts: {depths: [0.333, 0.5, 0.667, 0.833], strengths: [2, 4], concepts: 6, held_out: 25}
    thought_or_text: &coarse {depths: [0.5, 0.667, 0.833], strengths: [2, 8], concepts: 5, held_out: 12}
    prefill: *coarse
    later_work: {depths: [0.167, 0.667], strengths: [4], concepts: 4, held_out: 12}
    text_grid: false
    max_tokens: 32
    replies: 6
    variant_concepts: 10
    category_words: 4
    think_concepts: 24
    family_concepts: 4
  uninjected_replies: 50
  replies: 3
  category_words: 2

laptop:
  <<: *thin
  by_model:
    HuggingFaceTB/SmolLM3-3B: &able
      thought_or_text: &all_held_out {<<: *coarse, held_out: 25}
      prefill: *all_held_out
      later_work: {depths: [0.167, 0.667], strengths: [4], concepts: 4, held_out: 25}
      max_tokens: 64
      replies: 25
      category_words: 3
      variant_concepts: 25
      think_concepts: 50
      family_concepts: 25
    ibm-granite/granite-3.3-2b-instruct:
      <<: *able
      thoughts: {depths: [0.333, 0.5, 0.667, 0.833], strengths: [2, 4, 8], concepts: 10, held_out: 25}
      slider_concepts: 10
      hypothesis:
        depth: 0.5
        strength: 4
        suggested_by: [castle, thunder, coffee, jealousy, tiger, piano, winter, gold, pirates, sleep]
    allenai/OLMo-2-0425-1B-Instruct: &large {replies: 4, category_words: 3}
    HuggingFaceTB/SmolLM2-1.7B-Instruct: *large
    HuggingFaceTB/SmolLM2-360M-Instruct:
      thoughts: {depths: *sixths, strengths: [1, 2, 4, 8], concepts: 50, held_out: 25}
      thought_or_text: {depths: *sixths, strengths: [2, 8], concepts: 10, held_out: 25}
      prefill: {depths: *sixths, strengths: [1, 2, 4, 8, 16], concepts: 25, held_out: 25}
      later_work: &later {depths: [0.167, 0.5, 0.833], strengths: [2, 8], concepts: 12, held_out: 25}
      text_grid: true
      replies: 25
      variant_concepts: 25
      category_words: 10
      think_concepts: 50
      family_concepts: 15
    HuggingFaceTB/SmolLM2-135M-Instruct:
      thoughts: &small {depths: *sixths, strengths: [1, 2, 4, 8], concepts: 12, held_out: 25}
      prefill: {depths: *sixths, strengths: [1, 2, 4, 8, 16], concepts: 10, held_out: 25}
      later_work: *later
      replies: 12
      variant_concepts: 25
      category_words: 10
      think_concepts: 50
      family_concepts: 10
    HuggingFaceTB/SmolLM2-135M: {thoughts: *small}
    # These have no instruct twin to be compared with.
    EleutherAI/pythia-160m: {as_base_model: false}
    EleutherAI/pythia-410m: {as_base_model: false}

smoke:
  positive_control: false
  baseline_words: 8
  control_words: 4
  control_questions: 2
  thoughts: {depths: [0.667, 0.833], strengths: [2, 4], concepts: 2, held_out: 2}
  thought_or_text: &tiny {depths: [0.667, 0.833], strengths: [4], concepts: 1, held_out: 2}
  prefill: *tiny
  later_work: {depths: [0.667], strengths: [4], concepts: 1, held_out: 2}
  text_grid: true
  max_tokens: 8
  uninjected_replies: 4
  replies: 1
  variant_concepts: 2
  category_words: 1
  think_concepts: 4
  family_concepts: 1
