"""Fit the actor to the script's actions, and the critic to its returns."""

from collections.abc import Iterator

import torch
from torch.nn.functional import mse_loss, smooth_l1_loss

from stc_mpm_sim.learning.config import CloneConfig
from stc_mpm_sim.learning.networks import Critic, Networks

# The action error beyond which its loss grows linearly. A script switches phase on state that the actor cannot
# see, and a squared loss would blur the steady actions on both sides of each switch.
ROBUST_BEYOND = 0.1


def fit_normalisers(networks: Networks, rows: dict[str, torch.Tensor]) -> None:
    networks.observation_normaliser.fit(rows["observations"])
    networks.value_normaliser.fit(rows["returns"])


def clone(
    networks: Networks, rows: dict[str, torch.Tensor], config: CloneConfig, epochs: int
) -> Iterator[dict[str, float]]:
    """Yields the mean losses of each epoch."""
    actor, critic = networks.actor, networks.critics["value"]
    assert isinstance(critic, Critic)
    observations = networks.observation_normaliser(rows["observations"])
    returns, complete = networks.value_normaliser(rows["returns"]), rows["complete"]
    optimiser = torch.optim.Adam(networks.parameters(), lr=config.learning_rate)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    actor.log_std.data.fill_(config.log_std)
    for _ in range(epochs):
        losses = []
        for batch in torch.randperm(len(observations)).split(config.batch_size):
            inputs = {"observations": observations[batch]}
            actor_loss = smooth_l1_loss(actor.compute(inputs)[0], rows["actions"][batch], beta=ROBUST_BEYOND)
            critic_loss = mse_loss(critic.compute(inputs)[0] * complete[batch], returns[batch] * complete[batch])
            optimiser.zero_grad()
            (actor_loss + critic_loss).backward()
            optimiser.step()
            losses.append([actor_loss.item(), critic_loss.item()])
        schedule.step()
        yield dict(zip(("Loss/Actor", "Loss/Critic"), torch.tensor(losses).mean(dim=0).tolist(), strict=True))
