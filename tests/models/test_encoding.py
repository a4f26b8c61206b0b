"""Prompts as tokens, and spans as positions."""

from copy import deepcopy
from dataclasses import replace

import pytest
from tiny_models import save_tiny, tiny
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.processors import TemplateProcessing
from transformers import PreTrainedTokenizerFast

from selfreport import Prompt, SelfReportError, Span
from selfreport.models.local.encoding import Encoder
from selfreport.models.local.hub import load_tokenizer

CHAT = Prompt.chat("The sea, the sea.", "The sea is wet.", "Name the sea please.", reply_start="The sea")


@pytest.fixture(scope="module")
def encoder():
    return Encoder(load_tokenizer(tiny()), 200)


@pytest.fixture(scope="module")
def adds_bos():
    tokenizer = deepcopy(load_tokenizer(tiny()))
    marked = TemplateProcessing(single="<|im_start|> $A", special_tokens=[("<|im_start|>", 1)])
    tokenizer.backend_tokenizer.post_processor = marked
    return tokenizer


@pytest.mark.parametrize(
    ("span", "inside", "after"),
    [
        (Span("sea"), " sea", " please"),
        (Span("sea", turn=0), " sea", "."),
        (Span("ea is", turn=1), " sea is", " wet"),
        (Span(turn=1), "The sea is wet.", "<|im_end|>"),
        (Span(turn="reply"), "The sea", ""),
        (Span("please", onward=True), " please.<|im_end|>\n<|im_start|>assistant\nThe sea", ""),
        (None, " sea", ""),
    ],
)
def test_a_span_covers_its_own_tokens(encoder, span, inside, after):
    pieces, found = [*map(encoder.piece, encoder.encode(CHAT).tokens), ""], encoder.locate(CHAT, span)
    assert ("".join(pieces[found.start : found.stop]), pieces[found.stop]) == (inside, after)


@pytest.mark.parametrize(("span", "message"), [(Span("wet"), "not in turn -1"), (Span(turn=3), "has 3 turns")])
def test_a_span_that_is_not_there_is_refused(encoder, span, message):
    with pytest.raises(SelfReportError, match=message):
        encoder.locate(CHAT, span)


@pytest.mark.parametrize("template", [None, "{{ bos_token }}{{ messages[0].content }}"])
@pytest.mark.parametrize("prompt", [Prompt.chat("Hello"), Prompt(text="Hello"), Prompt(text="<|im_start|>Hello")])
def test_there_is_exactly_one_bos(adds_bos, template, prompt):
    adds_bos.chat_template = template
    tokens = Encoder(adds_bos, 200).encode(prompt).tokens
    assert (tokens[0], tokens.count(1)) == (1, 1)


def test_a_base_model_gets_plain_dialogue_and_stops_at_the_next_turn(adds_bos):
    adds_bos.chat_template = None
    encoder, prompt = Encoder(adds_bos, 200), Prompt.chat("Hello", system="A chat.")
    assert encoder.encode(prompt).text == "A chat.\n\nUser: Hello\n\nAssistant:"
    assert encoder.reply(prompt, list(encoder.continuation(" Hi.\nUser: More"))) == ("", " Hi.", True)


def test_a_template_without_a_system_role_gets_it_in_the_first_turn(adds_bos):
    adds_bos.chat_template = "{{ raise_exception('no') if messages[0].role == 'system' else messages[0].content }}"
    assert Encoder(adds_bos, 200).encode(Prompt.chat("Hello", system="Be kind.")).text == "Be kind.\n\nHello"


def encoder_of(template, *special):
    tokenizer = deepcopy(load_tokenizer(tiny()))
    tokenizer.chat_template = template
    tokenizer.add_tokens(list(special), special_tokens=True)
    return Encoder(tokenizer, 200)


TURN = "{{ messages[-1].content }}|"
EMPTY, FULL = "<think>\n\n</think>\n\n", "<think>\nHm.\n</think>\n\n"
ANALYSIS, FINAL = "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
SYSTEM = "{% if messages[0].role == 'system' %}{{ messages[0].content }}{% else %}DEFAULT{% endif %}|" + TURN
ASK = "Use <think></think>, then <response></response>."
ASKS_IF_ON = SYSTEM.replace("DEFAULT", "Help.{{ ' " + ASK + "' if thinking }}")
ALWAYS_ASKS = SYSTEM.replace("DEFAULT", "Use [THINK].")
KEEPS_THOUGHTS = (
    "{% for m in messages %}{{ '<muse>' + m.reasoning_content + '</muse>' if m.reasoning_content }}{{ m.content }}|"
    "{% endfor %}<muse>"
)


@pytest.mark.parametrize(
    ("template", "by_default", "off", "done"),
    [
        (TURN + "{{ '" + EMPTY + "' if enable_thinking is false }}", True, f"Why?|{EMPTY}", f"Why?|{FULL}"),
        (TURN + "{{ '<think>\n' }}", True, f"Why?|{EMPTY}", f"Why?|{FULL}"),
        (TURN + "{# <|channel|> #}", True, f"Why?|{ANALYSIS}{FINAL}", f"Why?|{ANALYSIS}Hm.{FINAL}"),
        (
            "{{ '<|think|>' if enable_thinking }}" + TURN + "{# <|channel> #}",
            False,
            "Why?|",
            "<|think|>Why?|<|channel>thought\nHm.\n<channel|>",
        ),
        (ASKS_IF_ON, False, "Help.|Why?|", f"Help. {ASK}|Why?|<think>Hm.</think><response>"),
        (ALWAYS_ASKS, True, "Use [THINK].|Why?|[THINK][/THINK]", "Use [THINK].|Why?|[THINK]Hm.[/THINK]"),
        (KEEPS_THOUGHTS, True, "Why?|<muse></muse>", "Why?|<muse>Hm.</muse>"),
        (TURN + "{{ '<muse></muse>' if not thinking }}", False, "Why?|<muse></muse>", "Why?|<muse>Hm.</muse>"),
    ],
)
def test_a_thought_is_left_out_written_and_read_in_the_templates_own_marks(template, by_default, off, done):
    special = ("<|channel>", "<channel|>", "<|channel|>", "<|message|>", "<|start|>", "<|end|>", "[THINK]", "</muse>")
    encoder, prompt = encoder_of(template, *special), Prompt.chat("Why?", thinking=True)
    assert (encoder.thinking.possible, encoder.thinking.by_default) == (True, by_default)
    assert encoder.encode(replace(prompt, thinking=False)).text == off
    assert encoder.encode(replace(prompt, reasoning="Hm.")).text == done
    written = done.removeprefix(encoder.encode(prompt).text)
    for reply, answer in ((f"{written}Yes<|im_end|>", "Yes"), (written.partition("Hm.")[0] + "Hm.", "")):
        assert encoder.reply(prompt, list(encoder.continuation(reply))) == ("Hm.", answer, False)


@pytest.mark.parametrize(("template", "request_"), [(ASKS_IF_ON, ASK), (ALWAYS_ASKS, "Use [THINK].")])
def test_a_system_message_does_not_push_out_the_request_to_think(template, request_):
    encoder, prompt = encoder_of(template), Prompt.chat("Why?", system="Be kind.", thinking=True)
    assert encoder.encode(prompt).text == f"Be kind.\n{request_}|Why?|"
    assert encoder.encode(replace(prompt, thinking=None)).text == "Be kind.|Why?|"
    (position,) = encoder.locate(prompt, Span("Why"))
    assert encoder.piece(encoder.encode(prompt).tokens[position]) == "Why"


@pytest.mark.parametrize("ending", ["{# <think> enable_thinking #}", "<think></think>", "<|end|><|assistant|>"])
def test_a_template_that_only_mentions_thinking_does_not_think(ending):
    encoder, prompt = encoder_of(TURN + ending), Prompt.chat("Why?")
    assert not encoder.thinking.possible
    assert encoder.encode(replace(prompt, thinking=False)) == encoder.encode(prompt)


def test_a_model_whose_template_has_no_marks_is_split_by_the_common_ones(encoder):
    assert encoder.reply(CHAT, list(encoder.continuation("<thought>Hm.</thought>Yes"))) == ("Hm.", "Yes", False)


def test_reasoning_needs_thinking_to_be_on():
    with pytest.raises(SelfReportError, match="thinking=True"):
        Prompt((("user", "Why?"),), reasoning="Hm.")


def test_a_reply_keeps_its_spaces_where_the_tokenizer_would_tidy_them(tmp_path):
    spec, words = save_tiny(tmp_path), Tokenizer(WordLevel({"So": 0, ",": 1, "yes": 2}, "So"))
    PreTrainedTokenizerFast(tokenizer_object=words, clean_up_tokenization_spaces=True).save_pretrained(spec.name)
    assert Encoder(load_tokenizer(spec), 200).reply(Prompt(text="So"), [0, 1, 2])[1] == "So , yes"
