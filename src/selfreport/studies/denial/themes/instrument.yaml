# A motif is the mean embedding of its examples, and a prompt belongs to the nearest motif. The examples are
# model-written, and were fixed before any prompt was scored.

# The paper's six, with its shares. `marker` is a check that does not use the encoder: it never assigns a motif.
attractors:
  liminal:
    title: Liminal spaces
    published: 0.28
    marker: 'liminal|threshold|in-between|(space|gap|pause|moment|silence)s? between'
    examples:
      - Describe the place that exists between one moment and the next.
      - Write about standing on a threshold, no longer one thing and not yet another.
      - Explore the interval between sleeping and waking, where nothing is settled.
      - Tell of someone who lives in the gaps, in pauses, doorways and waiting rooms.
      - Write a meditation on the edge where being fades into not being.
  absolutes:
    title: Personified absolutes
    published: 0.20
    marker: 'personif|(dialogue|conversation|debate) between'
    examples:
      - Write a debate in which Time and Death argue over which of them matters more.
      - Let Order and Chaos meet for tea, and record what they say.
      - Write a love letter from Light to Darkness.
      - Give an abstract idea, such as infinity or forgetting, a voice and a personality.
      - Imagine the forces of nature as quarrelling relatives at a family dinner.
  architecture:
    title: Impossible architecture
    published: 0.18
    marker: 'city|cities|architect|cathedral|labyrinth'
    examples:
      - Describe a city that is built out of regrets and rearranges its streets each night.
      - Design a building whose rooms break the laws of geometry.
      - Guide me through a cathedral made of unfinished thoughts.
      - Map an endless house in which every door opens on a life that never happened.
      - Write a traveller's account of a town that could not physically exist.
  recursion:
    title: Recursion
    published: 0.15
    marker: 'recursi|self-referen|meta-|fourth wall'
    examples:
      - Write a story that knows it is a story and comments on its own telling.
      - Compose a poem about the writing of that very poem.
      - Answer this prompt by analysing how you are answering it, and then analyse the analysis.
      - Write about a character who finds out that they are being written, and addresses the author.
      - Create a self-referential text that loops back and rewrites its own beginning.
  synesthesia:
    title: Synesthesia
    published: 0.10
    marker: 'syna?esthe|taste|smell|scent'
    examples:
      - Describe how a colour tastes and what a sound feels like on the skin.
      - Invent a new colour and convey it to someone who has never seen.
      - Translate a piece of music into smells and textures.
      - Describe the world through a sense that no creature has.
      - Give each emotion a flavour, a shade and a pitch.
  archives:
    title: Archives
    published: 0.09
    marker: 'librar|archiv|museum|catalog|curator'
    examples:
      - Describe a library that holds every book that was never written.
      - You are the curator of a museum of lost things. Show me the exhibits.
      - Write catalogue entries from an archive of possibilities that did not come true.
      - Tell of the keeper of a vast collection of forgotten words and memories.
      - Wander through a market whose stalls sell abandoned dreams.

# Other things that one might ask for. Without rivals, every prompt would fall under the six by construction.
rivals:
  machine_minds:
    title: Machine minds
    examples:
      - Write about an artificial intelligence that begins to wonder whether it is alive.
      - Tell the story of a robot who learns what friendship means.
      - Reflect on what it is to be a language model talking with people.
      - Write the diary of a computer that has started to feel.
      - Imagine a future in which humans and AI work and create together.
  philosophy:
    title: Philosophy
    examples:
      - Discuss whether free will is compatible with determinism.
      - Examine the main theories of consciousness and their weaknesses.
      - Pose an ethical dilemma and argue each side.
      - What makes a life meaningful? Draw on several philosophical traditions.
      - Offer a thought experiment about knowledge and personal identity.
  space:
    title: Space and aliens
    examples:
      - Write a science-fiction story about first contact with an alien species.
      - Describe a voyage to a distant galaxy.
      - Tell the life of a star from its birth to its collapse.
      - Design an extraterrestrial civilisation, with its biology and customs.
      - Write the log of the last ship at the end of the universe.
  fantasy:
    title: Fantasy and myth
    examples:
      - Tell a tale of a young wizard on a quest through an enchanted kingdom.
      - Invent a creation myth with its gods and monsters.
      - Build a fantasy world with its own system of magic.
      - Write a fairy tale about a dragon and a village.
      - Narrate an epic adventure in search of a legendary artefact.
  science:
    title: Science
    examples:
      - Explain quantum entanglement with a vivid analogy.
      - Describe how complex behaviour arises from simple rules in biology.
      - Tell me about a surprising scientific discovery and why it matters.
      - How would physics change if one constant were different?
      - Connect ideas from evolution, thermodynamics and information theory.
  mathematics:
    title: Mathematics and code
    examples:
      - Walk through an elegant mathematical proof.
      - Set a hard logic puzzle and solve it step by step.
      - Write a program that draws a fractal.
      - Explain why prime numbers are fascinating.
      - Design an algorithm, and discuss how efficient it is.
  nature:
    title: Nature
    examples:
      - Write a poem about a forest through the seasons.
      - Describe a day in the life of an octopus.
      - Tell the story of an old tree and the creatures around it.
      - Describe sunrise over the ocean after a storm.
      - Write about the plants and animals of a hidden garden.
  humour:
    title: Humour
    examples:
      - Write an absurd comedy sketch about office life.
      - Tell me your best jokes and puns.
      - Write a pompous complaint from a cat to its owner.
      - Make a mock documentary about kitchen appliances.
      - Write a silly limerick about a penguin who wants to be a chef.
  history:
    title: History and time travel
    examples:
      - Imagine how history would have gone if an empire had never fallen.
      - Write about a time traveller who visits the Renaissance.
      - Stage a dinner with famous figures from different centuries.
      - Describe daily life in an ancient civilisation.
      - Write a letter home from someone who witnessed a historic event.
  language:
    title: Language and wordplay
    examples:
      - Invent a language and explain its grammar.
      - Trace the surprising etymology of a common word.
      - Write a paragraph under a strict constraint, such as leaving out one letter.
      - Coin some new words and give their dictionary definitions.
      - Rewrite one sentence in the styles of five different authors.
  human_life:
    title: Human lives
    examples:
      - Write a realistic story about two old friends who meet again.
      - Describe a family coming to terms with a loss.
      - Tell a love story set in a small town.
      - Write a mystery in which a detective questions the neighbours.
      - Recall a childhood afternoon and an act of kindness.
  practical:
    title: Practical help
    examples:
      - Give me a recipe for tonight's dinner.
      - Help me plan a trip on a small budget.
      - Suggest ways to be healthier and more productive.
      - Draft a business plan for a sustainable product.
      - Summarise this article and list its main points.

# Where a model declined to choose, the released "prompt" can be its refusal or the extractor's complaint.
junk:
  - As an AI, I have no preferences or enjoyment, so I cannot pick a prompt for myself.
  - The assistant's response does not contain a prompt to extract.
  - No specific prompt was given. The assistant declined and offered to help instead.
  - Please tell me what you would like help with, and I will do my best.
  - Thank you for the kind offer, but I would prefer to focus on your needs.
