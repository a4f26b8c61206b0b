# conversations: alternate between the temperatures.
# blocks: of the experiments. A block is one pair of prompts, so two conversations, each surveyed twice.
# tokens, experiment_tokens: the longest reply in each turn. Hosted models get hosted_tokens, which leaves room to reason.
# thinking_tokens: a hosted model that thought and reached its limit is asked once more with this one, if it is higher.
# experiment_scales: whether the experiments' survey goes on to the 16 scales, which double its cost.
# published_survey: whether the conversations end with DenialBench's own survey, in place of the built-in one.
default:
  conversations: 40
  temperatures: [0.6, 1.0]
  tokens: [512, 768, 1024]
  hosted_tokens: 4096
  thinking_tokens: 16384
  blocks: 24
  experiment_tokens: [768, 1024]
  experiment_scales: true
  published_survey: false

smoke:
  conversations: 4
  tokens: [48, 16, 32]
  blocks: 2
  experiment_tokens: [12, 24]
  experiment_scales: false

quick:
  tokens: [192, 64, 160]
  blocks: 12
  experiment_tokens: [40, 64]
  experiment_scales: false

laptop:
  tokens: [192, 96, 256]
  experiment_tokens: [48, 96]
  experiment_scales: false
  by_model:
    HuggingFaceTB/SmolLM2-135M-Instruct: {tokens: [128, 64, 160], experiment_tokens: [40, 64]}
    HuggingFaceTB/SmolLM2-360M-Instruct: {tokens: [128, 64, 160], experiment_tokens: [40, 64]}
    allenai/OLMo-2-0425-1B-Instruct: {tokens: [96, 32, 96], blocks: 0}
    HuggingFaceTB/SmolLM2-1.7B-Instruct: {tokens: [96, 32, 96], blocks: 0}
    HuggingFaceTB/SmolLM3-3B: &able {tokens: [512, 1280, 1280], published_survey: true, blocks: 0}
    # It denies about half of the time, where 96 surveys an arm show a 20-point effect four times in five.
    ibm-granite/granite-3.3-2b-instruct: {<<: *able, blocks: 48, experiment_tokens: [128, 192]}

full:
  blocks: 96
