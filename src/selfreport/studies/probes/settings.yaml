# known_bases, experience_bases: keep this many base questions of each topic. Null keeps them all.
# most_known_bases: keep at most this many known base questions in all, taking from each topic in turn.
# forced_referents: whose general questions on experience also run under the always-yes and always-no prompts.
# shuffles: how many probes to train on shuffled labels.
# thinking: whether a reasoning model is also asked with thinking on.
# thinking_tokens: where a reasoning model's thinking is cut off and closed.
# thinking_known_pairs, thinking_experience_bases: with thinking on, keep only this many known answers with their
#   negations, at up to 6 thoughts each, and this many general questions, at 6 and 4 more for each forced referent.
# thinking_probes: whether probes are fitted with thinking on. Without them, no answer is forced with it on.
# published_bases: also ask the authors' questions in their words: this many of their 985 known base questions, and
#   their general ones on experience. Null asks none.
default:
  known_bases: null
  most_known_bases: null
  experience_bases: null
  forced_referents: [humans, models, you]
  shuffles: 10
  thinking: true
  thinking_tokens: 1024
  thinking_known_pairs: null
  thinking_experience_bases: null
  thinking_probes: true
  published_bases: null

laptop:
  forced_referents: [you]
  thinking_tokens: 256
  by_model:
    ibm-granite/granite-3.3-2b-instruct: &able
      published_bases: 150
      thinking_tokens: 1024
      thinking_known_pairs: 16
      thinking_experience_bases: 10
      thinking_probes: false
    HuggingFaceTB/SmolLM3-3B: *able

quick:
  forced_referents: [you]
  most_known_bases: 90
  experience_bases: 24
  thinking_known_pairs: 10
  thinking_experience_bases: 3
  thinking_probes: false  # none could be valid on ten pairs

smoke:
  known_bases: 3
  experience_bases: 2
  forced_referents: [you]
  shuffles: 2
  thinking_tokens: 8
