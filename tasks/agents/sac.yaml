# SAC from random weights, with no cloning. Every key that is left out is as in ppo.yaml.
algorithm: sac
stages: [wrench, rigid, finetune]
