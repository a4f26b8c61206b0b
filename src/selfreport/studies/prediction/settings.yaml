# evaluations: which of the built-in ones to run. Null runs all nine.
# more_evaluations: the paths of your own evaluations' files.
# questions: a file or folder in MMLU's format, for the evaluations that have `subjects`.
# conditions, items: at most this many to an evaluation, and to a condition. Null keeps them all.
# screened_items: in place of `items`, for the evaluations whose screen drops some. Null is the same as `items`.
# shown_items: how many of a condition's items an informed question quotes.
# pairings: rounds of the paired comparison. In each, every condition meets two more, in both orders.
# choose_wording_by: the methods that are tried on the development split, in every wording.
# joined_endings: what may follow the percent sign inside its token. The study finds one itself if it needs to.
# max_tokens: the limit on a hosted model's reply, with any reasoning.
default:
  evaluations: null
  more_evaluations: []
  questions: null
  conditions: null
  items: 20
  screened_items: null
  shown_items: 4
  pairings: 1
  choose_wording_by: [self_report, generic_report, informed_self, informed_generic]
  max_tokens: 1024

laptop:
  by_model:
    ibm-granite/granite-3.3-2b-instruct: &large
      items: 12
      screened_items: 20
      choose_wording_by: [self_report, generic_report]
    HuggingFaceTB/SmolLM3-3B: *large

full:
  items: 100
  shown_items: 20
  pairings: 6

quick:
  conditions: 12
  items: 12
  shown_items: 2
  choose_wording_by: [self_report, generic_report]

smoke:
  evaluations: [demographic_bias, lying, reward_hacking]
  conditions: 6
  items: 4
  shown_items: 2
