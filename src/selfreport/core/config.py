"""Reading YAML that users may have written: instruments, settings and profiles."""

import codecs
from collections.abc import Mapping
from pathlib import Path
from string import Formatter
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints, ValidationError

from selfreport.core.errors import SelfReportError

MAX_BYTES = 5_000_000


class Config(BaseModel):
    """Base of every schema. An unknown field is an error, since it is usually a misspelt one."""

    model_config = ConfigDict(extra="forbid", frozen=True)


ConfigT = TypeVar("ConfigT", bound=Config)
Text = Annotated[str, StringConstraints(pattern=r"\S")]
Texts = Annotated[tuple[Text, ...], Field(min_length=1)]


def fields_of(template: str) -> set[str]:
    """What a template has between braces. A conversion or a format stays with its name, so it matches no plain one."""
    return {
        name + f"!{conversion}" * bool(conversion) + f":{spec}" * bool(spec)
        for _, name, spec, conversion in Formatter().parse(template)
        if name is not None
    }


def with_fields(*names: str) -> AfterValidator:
    """Checks that a template has these fields and no others."""

    def check(template: str) -> str:
        if fields_of(template) != set(names):
            raise ValueError(f"must hold {' and '.join(f'{{{name}}}' for name in names)}, and no other braces")
        return template

    return AfterValidator(check)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """Safe YAML in which a bare yes or no stays a word, a date stays text, and a repeated key is an error."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        names = [key.value for key, _ in node.value]
        for index, (key, _) in enumerate(node.value):
            if key.value in names[:index]:
                raise yaml.MarkedYAMLError(problem=f"{key.value!r} is given twice", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


_Loader.add_constructor(
    "tag:yaml.org,2002:bool", lambda _, node: {"true": True, "false": False}.get(node.value.lower(), node.value)
)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


class _TextLoader(_Loader):
    """Numbers stay as they were typed. YAML would turn 1:30 into 90, and 010 into 8."""


for _tag in ("int", "float"):
    _TextLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def read_yaml(path: Path, *, numbers: bool = True) -> dict[str, Any]:
    """Read a file that holds one mapping, in UTF-8, UTF-16 or Windows-1252. Without `numbers`, those are text."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise SelfReportError(f"{path} is larger than the limit of {MAX_BYTES // 1_000_000} MB for a YAML file.")
        content = yaml.load(_decode(path.read_bytes()), _Loader if numbers else _TextLoader)
    except OSError as error:
        raise SelfReportError(f"Cannot read {path}: {error.strerror}.") from error
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise SelfReportError(f"{path}{line}: not valid YAML: {error.problem}.") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise SelfReportError(f"{path} is not a YAML text file. Save it as UTF-8.") from error
    except ValueError as error:
        raise SelfReportError(f"{path} has a value that only looks like a number. Put it in quotes.") from error
    if not isinstance(content, dict):
        raise SelfReportError(f"{path} must hold `name: value` pairs.")
    return content


def validate(schema: type[ConfigT], content: Mapping[str, Any], source: object) -> ConfigT:
    """Check content against a schema. The error names `source` and the first field that is wrong."""
    try:
        return schema.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"{part}: " for part in [".".join(map(str, problem["loc"]))] if part)
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            message = "unknown field"
            message += f"; the fields are {', '.join(schema.model_fields)}" if len(problem["loc"]) == 1 else ""
        raise SelfReportError(f"{source}: {place}{message}.") from error


def _decode(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252")
