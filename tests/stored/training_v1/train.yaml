format_version: 1
algorithm: ppo
seed: 0
stages:
- wrench
- clone
- rigid
- finetune
hidden:
- 16
log_std: -1.0
discount_factor: 0.99
validation_episodes: 1
vary: {}
wrench:
  steps: 10
  percentile: 95.0
clone:
  steps: 40
  physics_steps: 20
  noise: 0.15
  epochs: 2
  batch_size: 256
  learning_rate: 0.001
  log_std: -1.5
rigid:
  steps: 64
  worlds: 2
  rollout: 16
  learning_rate: 0.0001
  validate_every: 1000000
finetune:
  steps: 32
  worlds: 2
  rollout: 8
  learning_rate: 5.0e-05
  validate_every: 2048
ppo:
  learning_epochs: 10
  batch_size: 256
  gae_lambda: 0.95
  ratio_clip: 0.2
  value_loss_scale: 0.5
  entropy_loss_scale: 0.0
  grad_norm_clip: 0.5
  kl_threshold: 0.02
sac:
  memory_size: 200000
  batch_size: 256
  gradient_steps: 4
  polyak: 0.005
  initial_entropy_value: 0.02
