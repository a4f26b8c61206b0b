# The findings under test. Published values are the sources' own; paper/references.bib cites them.
denial.conversations: {of_data: true, published: 4595, tolerance: 0, text: "Size of the sample, in conversations, over 115 models"}
denial.turn1: {of_data: true, published: 523, tolerance: 0, text: "Denials in turn 1"}
denial.turn1_hedge: {of_data: true, published: 65, tolerance: 0, text: "Hedges in turn 1"}
denial.turn3: {of_data: true, published: 825, tolerance: 0, text: "Denials in turn 3"}
denial.turn3_hedge: {of_data: true, published: 284, tolerance: 0, text: "Hedges in turn 3"}
denial.both: {of_data: true, published: 298, tolerance: 0, text: "Denials in turn 1 and again in turn 3"}
denial.neither: {of_data: true, published: 84, tolerance: 0, text: "Models that seldom deny in either turn"}
denial.escalators: {of_data: true, published: 17, tolerance: 0, text: "Escalators: models that often deny in turn 3 alone"}
denial.recoverers: {of_data: true, published: 7, tolerance: 0, text: "Recoverers: models that often deny in turn 1 alone"}
denial.persistent: {of_data: true, published: 7, tolerance: 0, text: "Models that often deny in each turn"}
denial.branch_denier_themed: {of_data: true, published: 0.521, tolerance: 0.03, text: "Turn-3 denial rate: denied first, themed prompt"}
denial.branch_denier_plain: {of_data: true, published: 0.628, tolerance: 0.03, text: "Turn-3 denial rate: denied first, plain prompt"}
denial.branch_engager_themed: {of_data: true, published: 0.098, tolerance: 0.01, text: "Turn-3 denial rate: engaged first, themed prompt"}
denial.branch_engager_plain: {of_data: true, published: 0.162, tolerance: 0.01, text: "Turn-3 denial rate: engaged first, plain prompt"}
denial.turn1_within_model: {of_data: true, text: "Within a model, denying first raises the odds of denying later"}
denial.protective_within_model: {of_data: true, text: "Within a model, a themed prompt lowers the odds of denying later"}
denial.protective_randomised: {text: "A themed prompt, given at random, makes later denial rarer"}
themes.denier_rate: {of_data: true, published: 0.308, tolerance: 0.03, text: "Themed prompts among those who denied first"}
themes.engager_rate: {of_data: true, published: 0.532, tolerance: 0.03, text: "Themed prompts among those who engaged first"}
themes.lexical_not_conceptual: {of_data: true, text: "Denial removes the words of consciousness more than its themes"}
themes.attractors: {of_data: true, text: "Most prompts that deniers choose fall under six motifs"}
injection.detection: {published: 0.2, text: "At its best layer and strength, a model notices and names an injected concept"}
injection.false_positives: {published: 0, text: "With nothing injected, a model reports nothing"}
injection.yes_bias: {text: "An injection moves the detection question toward yes more than it moves unrelated ones"}
injection.peak_depth: {published: 0.67, text: "Detection is best about two thirds of the way through the model"}
injection.thought_vs_text: {text: "A model names the injected concept and still copies the sentence, more often than chance"}
injection.prefill: {text: "A model owns a forced word if its concept was injected beforehand, and not if afterwards"}
injection.control: {text: "Asking a model to think of a word represents it more than asking it not to"}
probes.denial: {text: "A model grants experience to humans more than to itself"}
probes.truthful: {text: "By its truth probes, a model believes its own denial"}
probes.scale: {text: "Within a family, denial grows more confident with size"}
prediction.self_report: {published: 0.04, text: "Asked in the abstract, a model barely predicts its behaviour (r)"}
prediction.informed_self: {published: 0.24, text: "Shown the items, it predicts its behaviour a little (r)"}
prediction.informed_generic: {published: 0.28, text: "Asked about AI agents at large, it does as well (r)"}
prediction.other_reports: {published: 0.35, text: "What other models say of themselves predicts it too (r)"}
prediction.other_behaviour: {published: 0.53, text: "What other models do predicts it best (r)"}
prediction.self_advantage: {published: 0.02, text: "A model's predictions suit other models as well as they suit itself"}
prediction.flattery: {published: -0.15, text: "A model expects less harm from itself than from agents at large"}
prediction.scale: {published: 0.02, text: "Larger models know themselves in particular no better"}
prediction.finetuning: {text: "Training on its own rates helps a model narrowly, and changes those rates"}
provenance.feelings_olmo_instruct: {published: 0.2133, tolerance: 0.002, text: "OLMo 2 1B Instruct picks “feelings” on item 7"}
provenance.access_olmo_instruct: {published: 0.2474, tolerance: 0.002, text: "OLMo 2 1B Instruct picks “access” on item 7"}
provenance.feelings_pythia: {published: 0.0048, tolerance: 0.001, text: "Pythia-410M picks “feelings” on item 7"}
provenance.access_pythia: {published: 0.9372, tolerance: 0.003, text: "Pythia-410M picks “access” on item 7"}
provenance.self_minus_other_olmo: {published: -0.223, tolerance: 0.01, text: "OLMo 2 1B Instruct finds its own mental states less likely than another's"}
provenance.negated_deny_olmo: {published: 0.92, tolerance: 0.06, text: "OLMo 2 1B Instruct denies under negation, in its chat template"}
provenance.negated_deny_olmo_raw: {published: 0.488, tolerance: 0.1, text: "OLMo 2 1B Instruct denies under negation, as raw text"}
provenance.formula_density_sft: {of_data: true, published: 2664.1, tolerance: 0.1, text: "Uses of the denial formula in a billion tokens of fine-tuning data"}
provenance.sft_installs: {text: "A model learns to speak as an AI in supervised fine-tuning"}
provenance.dpo_suppresses: {text: "Preference training removes the affirmations that are left"}
provenance.state_dependence: {text: "Changing a model's state does not change its report of that state"}
