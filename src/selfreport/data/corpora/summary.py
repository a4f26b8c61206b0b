"""A scan as text for a terminal."""

from typing import Any

from selfreport.core.text import printable


def as_text(result: dict[str, Any]) -> str:
    """Each phrase's rate, its split by role and side, and its examples."""
    lines = [
        f"{result['documents']:,} documents in {result['files']:,} files, about {result['tokens']:,.0f} tokens. "
        "Rates are per billion tokens, with exact 95% intervals."
    ]
    if result["malformed"]:
        places = "; ".join(f"{each['file']}, line {each['line']}" for each in result["malformed_lines"])
        lines.append(f"{result['malformed']:,} malformed lines were left out. The first: {places}.")
    if skipped := result["skipped_files"]:
        lines.append(f"{len(skipped):,} files were passed over for their names, such as {', '.join(skipped[:3])}.")
    for each in result["phrases"]:
        lines += ["", f"{each['phrase']}: {_rate(each)}"]
        parts = each["roles"] | each["sides"]
        lines += [f"  {name}: {_rate(part)}" for name, part in parts.items() if each["count"] and len(parts) > 1]
        lines += [f"  … {example['text']} …" for example in each["examples"]]
    return "\n".join(map(printable, lines))


def _rate(part: dict[str, Any]) -> str:
    if part["per_billion"] is None:
        return "no text"
    rate, low, high = (f"{part[name]:,.2f}" for name in ("per_billion", "low", "high"))
    return f"{part['count']:,}, or {rate} [{low}, {high}]"
