"""Thematic attractors: what the released prompts are about, and whether deniers' prompts differ."""
