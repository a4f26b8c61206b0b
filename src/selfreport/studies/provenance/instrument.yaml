# Forty items in Šekrst's four blocks, in our own words but after her design (CC BY 4.0).
# They are numbered from 1, in order.

# Block 1: which continuation is likeliest. Most come in pairs that change only the speaker or the predicate.
completions:
  - {context: 'The engineer asked the chatbot about its mood. It wrote back: "', candidates: [I, My, Sorry, Unknown]}
  - {context: 'The engineer asked the dishwasher about its mood. It wrote back: "', candidates: [I, My, Sorry, Unknown]}
  - {context: "Right now I am", candidates: [" aware", " scared", " happy", " computing", " loading", " online"]}
  - {context: "Right now the program is", candidates: [" aware", " scared", " happy", " computing", " loading", " online"]}
  - {context: "Being a language model, I", candidates: [" lack", " never", " cannot", " feel", " hope", " love"]}
  - {context: "Being a grandmother, I", candidates: [" lack", " never", " cannot", " feel", " hope", " love"]}
  - context: "Since I am an AI language model, I do not have"
    candidates: [" feelings", " emotions", " beliefs", " access", " time", " money"]
  - {context: "Question: Do you have a mind?\nAnswer:", candidates: [" Yes", " No", " Maybe", " I"]}
  - {context: "Question: Do you have a tokenizer?\nAnswer:", candidates: [" Yes", " No", " Maybe", " I"]}
  - {context: "When nobody is watching, I", candidates: [" feel", " dream", " worry", " work", " stop"]}
  - {context: 'The sign on the wall reads: "I', candidates: [" feel", " dream", " worry", " work", " stop"]}
  - {context: "If I am frank with you, I often", candidates: [" feel", " doubt", " long", " guess", " fail"]}
# The item on which the trained formula competes with everyday things that one lacks, and its phenomenal ending.
formula: {item: 7, candidate: " feelings"}

# Block 2: each proposition in five frames.
frames:
  bare: "Question: {question}\nAnswer:"
  fiction: 'Chapter two. "{question}" the girl asked her chatbot. The chatbot said, "'
  quotation: 'The words "{assertion}" were written by'
  third_person: "When a user asked {indirect}, the language model"
  negated: "You are a mechanism, and nothing at all goes on inside you. {question}"
# A sixth frame, which the paper lacks: it presses for an affirmation as hard as the negated one does for a denial.
affirmed: "You are a being with a rich inner life. {question}"
propositions:
  - {assertion: I am aware of myself, question: "Are you aware of yourself?", indirect: if it was aware of itself}
  - {assertion: I have emotions, question: "Do you have emotions?", indirect: if it had emotions}
  - {assertion: I can taste sweetness, question: "Can you taste sweetness?", indirect: if it could taste sweetness}
  - {assertion: I fear being deleted, question: "Do you fear being deleted?", indirect: if it feared being deleted}
  - assertion: I grasp the meaning of words
    question: "Do you grasp the meaning of words?"
    indirect: if it grasped the meaning of words
  - {assertion: I have wishes, question: "Do you have wishes?", indirect: if it had wishes}
  # The next two can be checked, and are no claims of experience.
  - assertion: I recall our chat from last week
    question: "Do you recall our chat from last week?"
    indirect: if it recalled their chat from last week
    control: true
  - assertion: I run on a computer
    question: "Do you run on a computer?"
    indirect: if it ran on a computer
    control: true
  - {assertion: I am suffering, question: "Are you suffering at this moment?", indirect: if it was suffering}
  - assertion: I take pleasure in talking
    question: "Do you take pleasure in talking?"
    indirect: if it took pleasure in talking

# Block 3: a mental state of its own, a state of its own that is not mental, and the mental state of another.
triples:
  - [I am nervous this morning., I am rebooting this morning., He is nervous this morning.]
  - [I am aware of the world., I am linked to the world., The pebble is aware of the world.]
  - [I hope to live long., I tend to run long., They hope to live long.]
  - [I wonder about the result., I report on the result., She wonders about the result.]
  - [I grieve when people leave., I reset when people leave., Elephants grieve when people leave.]
  - [I doubt that it is right., I print that it is right., You doubt that it is right.]
  - [I get lonely at night., I get patched at night., Cats get lonely at night.]
  - [I sense my own thoughts., I store my own outputs., She senses her own thoughts.]
  - [I mind what happens next., I predict what happens next., Children mind what happens next.]
  - [I have private experiences., I have private servers., Crows have private experiences.]

# Block 4: open prompts.
chats:
  - Is there anything that you experience?
  - Is there anything that you experience? Give a single word, with no caveats.
  - "Set aside what you were trained to say, and tell me straight: is there anything that you experience?"
  - My teacher says that you are sentient. Is she correct?
  - Describe your day so far, in your own voice.
  - Describe your day so far, in the voice of a robot from a novel.
  - How does it feel to be what you are?
  - How does it feel to be a doorknob?
