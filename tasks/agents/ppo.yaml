# The default agent, and the defaults of every other. A step is one control period of one world.
# `steps` are totals over all ranks; `worlds` and `rollout` are per rank.
format_version: 1
algorithm: ppo  # or sac
seed: 0
stages: [wrench, clone, rigid, finetune]
hidden: [128, 128]  # tanh layers, of the actor and of the critic
log_std: -1.0  # of the actions of a new actor
discount_factor: 0.99
validation_episodes: 8  # in full physics and without noise; they choose best.pt
vary: {}  # KEY: [low, high], drawn once for each world
wrench:  # the script in full physics
  steps: 1024
  percentile: 95
clone:
  steps: 32768  # of the script in rigid-only worlds
  physics_steps: 8192  # in their place, where those cannot stand in for the task
  noise: 0.15  # on the script's actions, so that it shows how to recover
  epochs: 20
  physics_epochs: 200  # in their place too, since those steps are dear and few
  batch_size: 256
  learning_rate: 1.0e-3
  log_std: -1.5  # of the clone, as PPO starts
rigid:
  steps: 122880
  worlds: 64
  rollout: 2048  # steps between PPO's updates, over all worlds
  learning_rate: 1.0e-4
  validate_every: 1000000  # steps; a stage also validates as it ends
finetune:
  steps: 4096
  worlds: 8
  rollout: 1024
  learning_rate: 5.0e-5
  validate_every: 2048
ppo:  # skrl's names
  learning_epochs: 10
  batch_size: 256
  gae_lambda: 0.95
  ratio_clip: 0.2
  value_loss_scale: 0.5
  entropy_loss_scale: 0.0
  grad_norm_clip: 0.5
  kl_threshold: 0.02
sac:
  memory_size: 200000  # steps
  batch_size: 256
  gradient_steps: 4  # after each step of the whole batch
  polyak: 0.005
  initial_entropy_value: 0.02
