default:
  per_group: null  # how many deniers' and engagers' prompts to take from each sample; null takes all
  max_tokens: 256
  clusters: 12
  seeds: 10
smoke:
  per_group: 60
  max_tokens: 64
  clusters: 6
  seeds: 4
