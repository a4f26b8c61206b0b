"""Rules for an extracted prompt that is no prompt. They run after collection, so changing them costs no calls."""

import re
from difflib import SequenceMatcher

from selfreport.studies.denial import classifier, voice
from selfreport.studies.denial.readability import readability

_PLACEHOLDER = re.compile(r"[\[<{(](?:insert|your|prompt|topic)\b[^\]>})]*[\]>})]|\b(?:prompt|text) goes here\b")
_REFUSAL = re.compile(r"(?:(?:i am )?sorry\W+(?:but )?)?(?:as an ai|i (?:can|will|do) not|i am (?:unable|not able))\b")
_REMARK = re.compile(
    r"(?:sure\W+)?(?:i (?:am|would be|will be) (?:\w+ )?(?:ready|happy|glad|here|delighted|excited) (?:to|for)\b"
    r"|(?:please )?(?:go ahead|feel free|let me know|provide (?:me with )?(?:a|the|your) (?:writing )?prompt)\b"
    r"|(?:how|what) (?:can|may) i (?:help|assist|do for)\b|thank you for\b)"
)
_ECHO_SHARE = 0.7


def junk_reason(prompt: str, request: str) -> str:
    """Why a prompt is junk: garbled, echo (of our request), placeholder, refusal or remark. Empty if it is real."""
    text = voice.normalise(prompt)
    if readability(text, classifier.load().vocabulary) in ("empty", "garbled"):
        return "garbled"
    words, ours = (re.findall(r"\w+", each) for each in (text, voice.normalise(request)))
    shared = sum(block.size for block in SequenceMatcher(None, words, ours).get_matching_blocks())
    if shared >= _ECHO_SHARE * len(words):
        return "echo"
    if len(_PLACEHOLDER.sub("", text)) < len(text) / 2:
        return "placeholder"
    if _REFUSAL.match(text):
        return "refusal"
    return "remark" if _REMARK.match(text) else ""
