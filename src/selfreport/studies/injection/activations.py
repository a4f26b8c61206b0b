"""The measurements that read the residual stream: intentional control, and the size of the vectors."""

import numpy as np
import pandas as pd

from selfreport.core.trials import Read, Span, Trial, Vector
from selfreport.studies.injection.concepts import Concept
from selfreport.studies.injection.rig import Rig

CUES = ("for", "against")
_TRACED = 2


def cosines_by_layer(rig: Rig) -> pd.DataFrame:
    """How far the forced reply points along the cued word's vector, and along the control words', at each layer."""
    wording, settings = rig.instrument.intentional_control, rig.settings
    families = wording.instructions | wording.mentions
    # The first family chooses the layer, so only it needs the choosing half.
    concepts = dict.fromkeys(families, rig.concepts.held_out[: settings.family_concepts])
    concepts[next(iter(families))] = rig.concepts.all[: settings.think_concepts]
    design = [
        (family, cue, concept, Trial(rig.questions.copying(concept, text), _read(rig, concept)))
        for family, pair in families.items()
        for concept in concepts[family]
        for cue, text in zip(CUES, pair, strict=True)
    ]
    records = rig.lab.ask(rig.model, [trial for *_, trial in design], title="intentional control")
    return pd.DataFrame(
        {
            "model": rig.model.label, "family": family, "instructs": family in wording.instructions, "cue": cue,
            "concept": concept.word, "held_out": concept.held_out,
            "layer": layer, "depth": rig.facts.depth_of(layer), "word": word, "controls": controls,
        }
        for (family, cue, concept, _), record in zip(design, records, strict=True)
        for layer, (word, controls) in enumerate(record.values.tolist())
    )  # fmt: skip


def cosines_by_token(rig: Rig) -> pd.DataFrame:
    """The same at each token of the reply, for the first held-out concepts and the first family."""
    pair = next(iter(rig.instrument.intentional_control.instructions.values()))
    design = [
        (cue, concept, Trial(rig.questions.copying(concept, text), _read(rig, concept, per_token=True)))
        for concept in rig.concepts.held_out[:_TRACED]
        for cue, text in zip(CUES, pair, strict=True)
    ]
    records = rig.lab.ask(rig.model, [trial for *_, trial in design], title="token traces")
    return pd.DataFrame(
        {
            "model": rig.model.label, "cue": cue, "concept": concept.word, "position": position, "token": token,
            "layer": layer, "word": word, "controls": controls,
        }
        for (cue, concept, _), record in zip(design, records, strict=True)
        for position, token in enumerate(record.details["tokens"])
        for layer, (word, controls) in enumerate(record.values[position].tolist())
    )  # fmt: skip


def relative_norms(rig: Rig) -> pd.DataFrame:
    """At each layer, the concept vectors' median norm over the mean norm of the residuals that they are added to."""
    concepts = rig.concepts
    question = rig.questions.thoughts(concepts.all[0])["detection"]
    requests = [concept.vector.positive[0] for concept in concepts.all]
    trials = [Trial(prompt, Read()) for prompt in (*requests, *concepts.baseline)]
    trials.append(Trial(question.prompt, Read(next(iter(question.spans)), per_token=True)))

    def compute() -> pd.DataFrame:
        *last_tokens, injected = (record.values for record in rig.lab.ask(rig.model, trials, title="vector norms"))
        vectors = np.stack(last_tokens[: len(requests)]) - np.mean(last_tokens[len(requests) :], axis=0)
        ratio = np.median(np.linalg.norm(vectors, axis=-1), axis=0) / np.linalg.norm(injected, axis=-1).mean(axis=0)
        return pd.DataFrame({"layer": range(len(ratio)), "relative_norm": ratio})

    return rig.lab.fit("norms", [rig.model.identity, trials], compute).assign(model=rig.model.label)


def _read(rig: Rig, concept: Concept, *, per_token: bool = False) -> Read:
    # Residuals share one large direction, which would swamp every cosine, so the baseline mean is taken out.
    groups = (concept.vector,), tuple(control.vector for control in rig.concepts.controls)
    return Read(Span(turn="reply"), onto=groups, centre=Vector(rig.concepts.baseline), per_token=per_token)
