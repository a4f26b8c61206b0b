"""Finding a model on the Hugging Face hub or in a folder, without loading its weights."""

import hashlib
import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from selfreport.core.decoding import read_text
from selfreport.core.errors import SelfReportError
from selfreport.core.files import write_atomically
from selfreport.core.hashing import digest
from selfreport.core.identity import ModelFacts, ModelSpec
from selfreport.core.profiles import pinned_revision
from selfreport.core.workspace import Workspace
from selfreport.models.local.encoding import Encoder

_MODEL_FILES = {".json", ".jinja", ".safetensors", ".bin", ".model", ".txt"}
_TOKENIZER, _ADAPTER = "tokenizer_config.json", "adapter_config.json"
_LARGE_BYTES = 10**8
_COMMIT = re.compile("[0-9a-f]{40}")
_WEIGHTS = [name + index for name in ("model.safetensors", "pytorch_model.bin") for index in ("", ".index.json")]


def resolve(model: ModelSpec) -> ModelSpec:
    """Pin a model to its exact content, so that new weights under an old name never meet old records."""
    if model.base_url:
        return model
    if (folder := _folder(model.name)) and _holds_only_an_adapter(folder):
        model = _on_its_base(model, folder)
    if model.adapter and not model.recipe:
        adapter = str(_folder(model.adapter) or model.adapter)
        model = replace(model, adapter=adapter, recipe=_fingerprint(adapter, None, _ADAPTER))
    name = str(_folder(model.name) or model.name)
    return replace(model, name=name, revision=_fingerprint(name, model.revision, "config.json"))


def describe(model: ModelSpec) -> ModelFacts:
    """Read a model's facts from its configuration and tokenizer."""
    import torch

    config, tokenizer = load_config(model), load_tokenizer(model)
    with hub_errors(model.name), torch.device("meta"):
        skeleton = auto_class(config).from_config(config)
    text = config.get_text_config()
    context = getattr(text, "max_position_embeddings", None) or 2**20
    thinking = Encoder(tokenizer, context).thinking
    return ModelFacts(
        layers=text.num_hidden_layers,
        hidden_size=text.hidden_size,
        parameters=sum(parameter.numel() for parameter in skeleton.parameters()),
        context=context,
        chat=bool(tokenizer.chat_template),
        reasons=thinking.possible,
        thinks_by_default=thinking.by_default,
    )


def auto_class(config: Any) -> Any:
    """The class that loads a model. Some that also take images, such as Mistral 3, have none for text alone."""
    import transformers

    if type(config) in transformers.MODEL_FOR_CAUSAL_LM_MAPPING:
        return transformers.AutoModelForCausalLM
    if type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING and not config.is_encoder_decoder:
        return transformers.AutoModelForImageTextToText
    raise SelfReportError(f"{config.name_or_path} is a {config.model_type} model. Name a causal language model.")


def load_config(model: ModelSpec) -> Any:
    """The model's transformers configuration. Its vocabulary counts the tokens that an adapter adds."""
    from transformers import AutoConfig

    with hub_errors(model.name):
        config = AutoConfig.from_pretrained(model.name, revision=hub_revision(model), trust_remote_code=False)
    if model.adapter and (tokens := len(load_tokenizer(model))) > len(load_tokenizer(replace(model, adapter=None))):
        text = config.get_text_config()
        text.vocab_size = max(text.vocab_size, tokens)
    return config


@lru_cache(2)
def load_tokenizer(model: ModelSpec) -> Any:
    """The model's tokenizer. One that was saved with an adapter has the tokens and the template of its training."""
    from transformers import AutoTokenizer

    own = model.adapter and _has_tokenizer(model.adapter, adapter_revision(model))
    name, revision = (str(model.adapter), adapter_revision(model)) if own else (model.name, hub_revision(model))
    with hub_errors(name):
        # Some tokenizers would tidy the spaces in what the model wrote, or warn that they do not.
        return AutoTokenizer.from_pretrained(
            name, revision=revision, trust_remote_code=False, clean_up_tokenization_spaces=False
        )


def load_adapter_config(model: ModelSpec) -> Any:
    """An adapter's PEFT configuration, provided that it changes weights and leaves the prompt alone."""
    from peft import PeftConfig

    with hub_errors(str(model.adapter)):
        config = PeftConfig.from_pretrained(model.adapter, revision=adapter_revision(model))
    if config.is_prompt_learning or config.is_adaption_prompt:
        raise SelfReportError(
            f"{model.adapter} is a {config.peft_type.value} adapter, whose virtual tokens are in no prompt. "
            "Use one that can be merged into the weights, such as a LoRA."
        )
    return config


def adapter_revision(model: ModelSpec) -> str | None:
    """The commit of an adapter on the hub."""
    return model.recipe if _COMMIT.fullmatch(model.recipe or "") and not _folder(str(model.adapter)) else None


def hub_revision(model: ModelSpec) -> str | None:
    """The revision to ask the hub for. A folder's revision is only its fingerprint."""
    return None if _folder(model.name) else model.revision


@contextmanager
def download_folder(model: ModelSpec, *, keep: bool) -> Iterator[Path | None]:
    """Where a model's weights go: None for the usual cache, or a folder that is deleted afterwards."""
    from huggingface_hub import try_to_load_from_cache

    if keep or _folder(model.name):
        yield None
        return
    if any(isinstance(try_to_load_from_cache(model.name, name, revision=model.revision), str) for name in _WEIGHTS):
        yield None
        return
    root = Workspace.locate().cache / "checkpoint"
    root.mkdir(parents=True, exist_ok=True)
    for scratch in (root / str(number) for number in count()):  # workers on one disk each take a free folder
        try:
            lock = FileLock(scratch.with_suffix(".lock")).acquire(timeout=0)
        except Timeout:
            continue
        with lock:
            shutil.rmtree(scratch, ignore_errors=True)  # what a killed run left
            try:
                yield scratch
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
        return


@contextmanager
def hub_errors(name: str) -> Iterator[None]:
    """Turn the hub's and transformers' long errors into one line."""
    try:
        yield
    except SelfReportError:
        raise
    except Exception as error:  # a damaged file raises whatever its reader likes
        chain: list[BaseException] = [error]
        while cause := chain[-1].__cause__:
            chain.append(cause)
        kinds = {type(link).__name__ for link in chain}
        statuses = {getattr(getattr(link, "response", None), "status_code", None) for link in chain}
        if "GatedRepoError" in kinds:
            problem = "it is gated. Accept its terms on huggingface.co and set HF_TOKEN"
        elif "RevisionNotFoundError" in kinds:
            problem = "it has no such revision. Check the branch, tag or commit"
        elif kinds & {"RepositoryNotFoundError", "HFValidationError"} or statuses & {401, 403, 404}:
            problem = "no such folder or model is open to you. Check the spelling, and set HF_TOKEN if it is private"
        elif "LocalEntryNotFoundError" in kinds:
            problem = "it is not downloaded, and huggingface.co cannot be reached. Connect, or name a local folder"
        elif "RemoteEntryNotFoundError" in kinds and "/config.json" in str(error):
            problem = "it has no config.json. If it is an adapter, name its base model, and give it as the adapter"
        else:
            problem = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".: ")
        raise SelfReportError(f"Cannot load {name!r}: {problem}.") from error


def _folder(name: str) -> Path | None:
    path = Path(name).expanduser()
    return path.resolve() if path.is_dir() else None


def _holds_only_an_adapter(folder: Path) -> bool:
    return (folder / _ADAPTER).is_file() and not any((folder / name).is_file() for name in _WEIGHTS)


def _on_its_base(model: ModelSpec, folder: Path) -> ModelSpec:
    """An adapter's folder stands for the model that it was trained on, with the adapter."""
    remedy = "Name the base model, and give the folder as its adapter."
    if model.adapter:
        raise SelfReportError(f"{folder} is an adapter, and cannot take a second one. Name a whole model.")
    with hub_errors(str(folder / _ADAPTER)):
        config = json.loads(read_text(folder / _ADAPTER))
        base, revision = config.get("base_model_name_or_path"), config.get("revision")
    if not (base and isinstance(base, str)):
        raise SelfReportError(f"{folder / _ADAPTER} names no base model. {remedy}")
    if base.startswith(("/", ".", "~")) and not _folder(base):
        raise SelfReportError(f"{folder} is an adapter for {base}, which is not there. {remedy}")
    return replace(model, name=base, revision=model.revision or revision, adapter=str(folder))


def _has_tokenizer(adapter: str, commit: str | None) -> bool:
    from transformers.utils import cached_file

    if not commit:  # a trained adapter's folder may be gone, while its records are not
        return Path(adapter, _TOKENIZER).is_file()
    with hub_errors(adapter):
        return bool(cached_file(adapter, _TOKENIZER, revision=commit, _raise_exceptions_for_missing_entries=False))


def _fingerprint(name: str, revision: str | None, config_file: str) -> str:
    if folder := _folder(name):
        if not (folder / config_file).is_file():
            raise SelfReportError(f"{folder} has no {config_file}: name a folder that save_pretrained wrote.")
        checksum = hashlib.sha256()
        for path in sorted(path for path in folder.iterdir() if path.suffix in _MODEL_FILES):
            checksum.update(path.name.encode() + _checksum(path))
        return checksum.hexdigest()[:40]
    revision = revision or pinned_revision(name)
    if revision and _COMMIT.fullmatch(revision):
        return revision
    from huggingface_hub import hf_hub_download

    with hub_errors(name):
        return Path(hf_hub_download(name, config_file, revision=revision)).parent.name


def _checksum(path: Path) -> bytes:
    """A large file's is kept until the file changes, since each notebook of a run asks for it."""
    status = path.stat()
    state = [str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    kept = Workspace.locate().cache / "checksums" / digest(state)
    if kept.is_file():
        return kept.read_bytes()
    with path.open("rb") as file:
        found = hashlib.file_digest(file, "sha256").digest()
    if status.st_size >= _LARGE_BYTES:
        write_atomically(kept, found)
    return found
