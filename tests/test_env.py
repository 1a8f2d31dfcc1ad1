import subprocess
import sys

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from stc_mpm_sim.errors import InputError


@pytest.fixture(scope="module")
def env():
    return gymnasium.make("StcMpm/CutTofu-v0", device="cpu")


def rollout(env, policy, seed=0):
    env.reset(seed=seed)
    total = 0
    while True:
        _, reward, terminated, truncated, info = env.step(policy())
        total += reward
        if terminated or truncated:
            return total, terminated, info


def test_check_env(env):
    check_env(env.unwrapped)


@pytest.mark.parametrize("seed", [1, 2])
def test_the_script_succeeds(env, seed):
    total, terminated, info = rollout(env, env.unwrapped.scripted_action, seed)
    assert terminated and info["is_success"]
    assert total > 13


def test_a_cut_off_the_target_is_no_success():
    env = gymnasium.make("StcMpm/CutTofu-v0", overrides=["duration=1.0", "events.placement=null"])
    actions = iter([[0, 1, 0, 0, 0, 0]] * 4 + [[0] * 6] * 10 + [[0, 0, -1, 0, 0, 0]] * 17 + [[0] * 6] * 19)
    total, terminated, info = rollout(env, lambda: np.array(next(actions), np.float32))
    assert len(env.unwrapped.task.scene.piece_masses()) == 2
    assert not terminated and not info["is_success"]
    assert total < 0


def test_seeds_move_the_block(env):
    assert abs(env.reset(seed=1)[0] - env.reset(seed=2)[0]).max() > 1e-3


@pytest.mark.parametrize("action", [np.zeros(5), np.full(6, np.nan)])
def test_a_bad_action_is_refused(env, action):
    env.reset()
    with pytest.raises(InputError, match="6 finite numbers"):
        env.unwrapped.step(action)


def test_joint_targets_reach_their_pose():
    env = gymnasium.make(
        "StcMpm/CutTofu-v0", overrides=["actions.arm.func=stc_mpm_sim.terms.actions.JointTargets", "script=null"]
    )
    home = env.reset()[0][:7]
    observation = [env.step(np.array([0.1, -0.1, 0, 0, 0, 0, 0], np.float32))[0] for _ in range(40)][-1]
    np.testing.assert_allclose(observation[:7] - home, [0.25, -0.17, 0, 0, 0, 0, 0], atol=0.003)


def edge_height(context, *, tool, scale: float = 1.0):
    return scale * context.scene.tool_pose(tool)[:, 2, 3]


def test_a_users_own_term():
    term = "rewards.mine={func: test_env.edge_height, weight: 2, params: {tool: knife, scale: 10}}"
    env = gymnasium.make("StcMpm/KnifeTest-v0", overrides=["scene.cell_size=0.01", term])
    env.reset()
    assert env.step(env.action_space.sample())[1] == pytest.approx(2 * 10 * 0.044)


def test_the_core_imports_neither_torch_nor_ros():
    code = (
        "import sys, stc_mpm_sim.envs.env, stc_mpm_sim.rigid.arm; sys.exit(bool({'torch', 'rclpy'} & set(sys.modules)))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
