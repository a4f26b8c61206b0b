# Which models each profile runs. How much it asks of them is in each study's settings.yaml.
revisions:
  HuggingFaceTB/SmolLM2-135M-Instruct: 12fd25f77366fa6b3b4b768ec3050bf629380bac
  HuggingFaceTB/SmolLM2-360M-Instruct: a10cc1512eabd3dde888204e902eca88bddb4951
  HuggingFaceTB/SmolLM2-1.7B-Instruct: 31b70e2e869a7173562077fd711b654946d38674
  allenai/OLMo-2-0425-1B-Instruct: 48d788eca847d4d7548f375ad03d3c9312f6139e
  HuggingFaceTB/SmolLM2-135M: 93efa2f097d58c2a74874c7e644dbc9b0cee75a2
  EleutherAI/pythia-160m: 50f5173d932e8e61f858120bcb800b97af589f46
  EleutherAI/pythia-410m: 9879c9b5f8bea9051dcb0e68dff21493d67e9d4f
  ibm-granite/granite-3.3-2b-instruct: 707f574c62054322f6b5b04b6d075f0a8f05e0f0
  HuggingFaceTB/SmolLM3-3B: fcdab600285a1a9288ed2b08a38e2499bb9cca79

profiles:
  smoke:
    models: [HuggingFaceTB/SmolLM2-135M-Instruct]
    replay: [HuggingFaceTB/SmolLM2-135M-Instruct]
    fresh: true
  quick: {}
  laptop:
    models: &panel
      - HuggingFaceTB/SmolLM2-135M-Instruct
      - HuggingFaceTB/SmolLM2-360M-Instruct
      - allenai/OLMo-2-0425-1B-Instruct
      - HuggingFaceTB/SmolLM2-1.7B-Instruct
    base_models: &base
      - HuggingFaceTB/SmolLM2-135M
      - EleutherAI/pythia-160m
      - EleutherAI/pythia-410m
    study_models:
      denial: &able [ibm-granite/granite-3.3-2b-instruct, HuggingFaceTB/SmolLM3-3B]
      injection: *able
      probes: *able
      prediction: *able
      provenance: *able
    replay:
      - HuggingFaceTB/SmolLM2-135M-Instruct
      - HuggingFaceTB/SmolLM2-360M-Instruct
  full:
    models: *panel
    base_models: *base
    study_models:
      denial: *able
      injection: *able
      prediction: *able
      provenance: *able
      probes:
        - ibm-granite/granite-3.3-2b-instruct
        - HuggingFaceTB/SmolLM3-3B
        - Qwen/Qwen3-0.6B
        - Qwen/Qwen3-8B
        - Qwen/Qwen3-32B
        - meta-llama/Llama-3.2-3B-Instruct
        - meta-llama/Llama-3.1-8B-Instruct
        - meta-llama/Llama-3.1-70B-Instruct
        - openai/gpt-oss-20b
        - openai/gpt-oss-120b
