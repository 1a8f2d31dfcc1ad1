# PPO in full physics from the script's clone, for scooping and shovelling. The rest is as in ppo.yaml.
stages: [wrench, clone, finetune]
validation_episodes: 16  # fewer may choose a quick policy that fails one time in five
wrench: {steps: 16}  # there is no rigid stage to shake
clone: {physics_steps: 4096, log_std: -1.2}
finetune: {steps: 24576, learning_rate: 1.5e-4, validate_every: 4096}
ppo: {gae_lambda: 0.9, kl_threshold: 0.05}
