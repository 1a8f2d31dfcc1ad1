"""Training: its mathematics on a toy environment, and the commands on a tiny budget."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from commands import contents

from stc_mpm_sim.cli.main import main

torch = pytest.importorskip("torch")
pytest.importorskip("skrl")

from stc_mpm_sim.learning.agents import Learner  # noqa: E402
from stc_mpm_sim.learning.checkpoints import load_checkpoint, save_checkpoint  # noqa: E402
from stc_mpm_sim.learning.config import load_agent  # noqa: E402
from stc_mpm_sim.learning.episode_statistics import EpisodeStatistics  # noqa: E402
from stc_mpm_sim.learning.export import find_control  # noqa: E402
from stc_mpm_sim.learning.networks import Architecture, Networks  # noqa: E402
from stc_mpm_sim.learning.plan import new_plan, resumed_plan  # noqa: E402
from stc_mpm_sim.learning.policy import Policy, load_policy  # noqa: E402
from stc_mpm_sim.learning.ranks import Ranks  # noqa: E402
from stc_mpm_sim.learning.training_log import TrainingLog  # noqa: E402

BIN, EXAMPLES = Path(sys.executable).parent, Path(__file__).parents[1] / "examples"
TASK = ["cut_tofu", "scene.bodies.tofu.shape.box=[0.02,0.02,0.02]", "duration=0.1", "success=null"]
BUDGET = [
    "train.hidden=[16]",
    "train.validation_episodes=2",
    "train.wrench.steps=10",
    "train.clone={steps: 40, physics_steps: 20, epochs: 2}",
    "train.rigid={steps: 64, worlds: 2, rollout: 16}",
    "train.finetune={steps: 32, worlds: 2, rollout: 8}",
    *("--threads", "1", "--device", "cpu"),
]


class Toy:
    """Episodes of four steps, cut off by a time limit. The observation is 0 at the start and 1 from then on."""

    def __init__(self, reward):
        self.reward, self.steps = reward, 0

    def step(self, actions):
        self.steps += 1
        ended, final = np.full(len(actions), self.steps % 4 == 0), np.ones((len(actions), 1), np.float32)
        info = {"final_obs": final, "_final_obs": ended} if ended.any() else {}
        return final * ~ended[:, None], self.reward(actions[:, 0], self.steps % 4 == 1), ended & False, ended, info


def learn(reward, steps, *overrides):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    common = ["discount_factor=0.8", "finetune={rollout: 64, learning_rate: 0.01}", "ppo.learning_epochs=4"]
    config = load_agent("ppo", [*common, "stages=[finetune]", *overrides])
    networks = Networks(Architecture(config.algorithm, {"x": 1}, {"a": 1}, [16]), log_std=-1.0)
    learner, env = Learner(networks, config, config.finetune, Ranks()), Toy(reward)
    observations = np.zeros((config.finetune.worlds, 1), np.float32)
    for _ in range(steps):
        observations = learner.step(env, observations)[0]
    return networks, learner


@pytest.mark.parametrize("first_reward", [1, -3])
def test_a_constant_reward_under_time_limits_is_worth_r_over_one_minus_gamma(first_reward):
    """With another reward on the first step, the next episode's start is the wrong state to bootstrap from."""
    networks, _ = learn(lambda a, first: np.full(len(a), first_reward if first else 1), 800, "ppo.kl_threshold=1e6")
    value = networks.critics["value"].act({"observations": torch.ones(1, 1)})[0].item()
    assert value == pytest.approx(1 / (1 - 0.8), rel=0.03)


@pytest.mark.parametrize("algorithm", ["ppo", "sac"])
def test_it_finds_the_best_action(algorithm):
    settings = [f"algorithm={algorithm}", "sac={batch_size: 64, gradient_steps: 1, polyak: 0.05}"]
    networks, _ = learn(lambda a, first: -((a - 0.5) ** 2), 704, *settings)
    assert Policy(networks)(np.ones(1))[0] == pytest.approx(0.5, abs=0.1)


def test_the_papers_agent_updates_after_2048_steps_in_each_world():
    config = load_agent("paper")
    assert [stage.rollout / stage.worlds for stage in (config.rigid, config.finetune)] == [2048, 2048]


def test_the_kl_stop_acts():
    stops = [learn(lambda a, first: a, 8, f"ppo.kl_threshold={limit}")[1].kl_limit.stops for limit in (1e-7, 1e6)]
    assert stops == [3, 0]  # every epoch after the first step


def test_batches_that_are_not_finite_are_skipped_and_counted():
    networks, learner = learn(lambda a, first: a * np.nan, 8)
    assert learner.skipped_batches == 4 and networks.digest() == learn(None, 0)[0].digest()


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.setattr(sys, "argv", ["stc-mpm", "train", *TASK, *BUDGET, "--out", str(out)])
        main()
    return out


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_every_stage_runs_and_changes_the_weights_but_not_the_normalisers(trained):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    assert summary(trained)["steps"] == {"wrench": 10, "clone": 40, "rigid": 64, "finetune": 32}
    stages = [load_checkpoint(trained / f"{name}.pt").networks for name in ("clone", "rigid", "finetune")]
    assert len({networks.digest() for networks in stages}) == 3
    first, last = (networks.observation_normaliser.mean for networks in stages[::2])
    assert first.equal(last) and first.any()
    scores = [(row["success_rate"], row["mean_return"]) for row in summary(trained)["validations"]]
    assert load_checkpoint(trained / "best.pt").networks.digest() == stages[scores.index(max(scores))].digest()
    curves = EventAccumulator(str(trained)).Reload()
    assert [point.step for point in curves.Scalars("rigid Episode/Return")] == [16, 32, 48, 64]


def test_run_and_eval_take_the_policy(trained, stc_mpm, tmp_path, monkeypatch):
    monkeypatch.chdir(trained)
    assert stc_mpm("run", *TASK, "--policy", "best.pt", "--out", tmp_path)[0] == 0
    monkeypatch.chdir(tmp_path)
    returns = []
    for policy in ([], ["--policy", "zero"], ["--policy", "scripted"]):  # the first is the stored task's own
        output = stc_mpm("eval", "task.yaml", *policy, "--episodes", 1, "--json")[1]
        returns.append(re.search(r'"mean_return": (\S+),', output)[1])
    assert len(set(returns)) == 3
    code, output = stc_mpm("eval", "task.yaml", "observations.coverage=null")
    assert code == 2 and "trained with the observations" in output


def test_eval_of_a_checkpoint_prints_nothing_but_json(trained):
    command = [BIN / "stc-mpm", "eval", *TASK, "--policy", trained / "best.pt", "--episodes", "1", "--json"]
    assert len(json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["episodes"]) == 1


def test_one_seed_trains_the_same_weights_and_overwrite_replaces_all(trained, stc_mpm, tmp_path):
    def digest(folder):
        return load_checkpoint(folder / "latest.pt").networks.digest()

    assert stc_mpm("train", *TASK, *BUDGET, "--seed", 1, "--out", tmp_path)[0] == 0
    assert digest(tmp_path) != digest(trained)
    assert stc_mpm("train", *TASK, *BUDGET, "--out", tmp_path, "--overwrite")[0] == 0
    assert digest(tmp_path) == digest(trained) and len(list(tmp_path.glob("events.*"))) == 1


def test_training_on_tensors_as_on_a_gpu_scores_as_on_numpy(trained, stc_mpm, tmp_path, monkeypatch):
    monkeypatch.setattr(Ranks, "xp", torch)
    assert stc_mpm("train", *TASK, *BUDGET, "--out", tmp_path)[0] == 0
    ours, theirs = ([row["mean_return"] for row in summary(out)["validations"]] for out in (tmp_path, trained))
    assert ours == pytest.approx(theirs, rel=0.01)


def test_a_checkpoint_starts_the_stages_after_its_own(trained, stc_mpm, tmp_path):
    start = ["--init-checkpoint", trained / "rigid.pt", "train.finetune.learning_rate=1e-9"]
    assert stc_mpm("train", *TASK, *BUDGET, *start, "--out", tmp_path)[0] == 0
    assert summary(tmp_path)["finished"] == ["finetune"]
    observation = np.zeros(41)
    before, after = (load_policy(path)(observation) for path in (trained / "rigid.pt", tmp_path / "latest.pt"))
    np.testing.assert_allclose(after, before, atol=1e-5)


def test_best_pt_is_never_cloned_over(trained, stc_mpm, tmp_path):
    def following(checkpoint):
        return new_plan("cut_tofu", None, [], checkpoint).agent.stages

    assert stc_mpm("train", *TASK, *BUDGET, "--stage", "clone", "--out", tmp_path / "a")[0] == 0
    assert following(tmp_path / "a/best.pt") == ["rigid", "finetune"]
    frozen = ["--init-checkpoint", trained / "finetune.pt", "train.finetune.learning_rate=1e-12"]
    assert stc_mpm("train", *TASK, *BUDGET, *frozen, "--out", tmp_path / "b")[0] == 0
    assert load_checkpoint(tmp_path / "b/best.pt").standing.steps == {}
    assert following(tmp_path / "b/best.pt") == ["finetune"]


@pytest.mark.parametrize("array", [np.array, torch.tensor])
def test_curves_are_means_over_the_episodes_that_ended(array):
    statistics = EpisodeStatistics()
    for rewards, ended, success, fault in [([1.0, 10], [0, 0], [1, 0], None), ([2.0, 20], [1, 0], [0, 1], "NaN")] * 2:
        info = {"is_success": array(success) > 0, "fault": [fault, None], "reward_terms": {"own": -array(rewards)}}
        statistics.add(array(rewards), array(ended) > 0, info)
    figures = {"Episode/Return": 3, "Episode/Steps": 2, "Episode/Success": 0, "Episode/Diverged": 1, "Reward/own": -3}
    assert statistics.take_curves() == figures and statistics.take_curves() == {}
    statistics.add(array([0.0, 5]), array([0, 1]) > 0, info | {"fault": [None, None]})
    assert statistics.take_curves() == dict(zip(figures, [65, 5, 1, 0, -80], strict=True))


def test_a_task_that_rigid_worlds_cannot_model_is_cloned_in_full_physics(stc_mpm, tmp_path):
    code, output = stc_mpm("train", *TASK[:-1], *BUDGET, "--out", tmp_path)  # no cut fits in its duration
    assert code == 0 and "Using full physics alone" in output
    assert summary(tmp_path)["steps"] == {"wrench": 10, "clone": 20, "finetune": 32}


def test_another_arm_trains_through_every_stage_on_its_wrist_sensor(bolted_ur5, stc_mpm, tmp_path):
    wrist = "observations.wrist={func: stc_mpm_sim.terms.observations.sensor, params: {sensor: wrist}}"
    code, output = stc_mpm("train", *TASK, *bolted_ur5, wrist, *BUDGET, "--out", tmp_path)
    assert code == 0 and summary(tmp_path)["steps"] == {"wrench": 10, "clone": 40, "rigid": 64, "finetune": 32}, output
    observations = load_checkpoint(tmp_path / "best.pt").networks.architecture.observations
    assert observations["joint_positions"] == observations["wrist"] == 6
    assert stc_mpm("eval", tmp_path / "task.yaml", "--policy", tmp_path / "best.pt", "--episodes", 1)[0] == 0


def test_sac_trains_and_resumes_with_a_larger_budget(stc_mpm, tmp_path):
    vary = "train.vary={scene.bodies.tofu.shape.box.0: [0.018, 0.022]}"
    assert stc_mpm("train", *TASK, *BUDGET, vary, "--agent", "sac", "--stage", "finetune", "--out", tmp_path)[0] == 0
    assert (
        stc_mpm(
            "train",
            "cut_tofu",
            "train.finetune.steps=48",
            "--agent",
            "sac",
            "--stage",
            "finetune",
            "--out",
            tmp_path,
            "--resume",
        )[0]
        == 0
    )
    assert [row["steps"] for row in summary(tmp_path)["validations"]] == [32, 48]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_it_resumes_after_it_is_stopped(stop, stc_mpm, tmp_path):
    endless = [*TASK, *BUDGET, "train.finetune.steps=1000000000", "--stage", "finetune", "--out", tmp_path]
    latest = tmp_path / "latest.pt"
    with subprocess.Popen(
        [BIN / "stc-mpm", "train", *endless],
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            while not (latest.exists() and load_checkpoint(latest).standing.steps):
                assert process.poll() is None
                time.sleep(0.1)
            process.send_signal(stop)
            assert ("--resume" in process.communicate(timeout=180)[1]) == (stop == signal.SIGINT)
        finally:
            process.kill()

    def progress():
        standing = load_checkpoint(latest).standing
        return np.array([standing.steps["finetune"], standing.optimisers["finetune"]["optimizer"]["state"][0]["step"]])

    before = progress()
    more = [f"train.finetune.steps={before[0] + 8:.0f}", "--threads", 1]
    assert stc_mpm("train", "cut_tofu", *more, "--out", tmp_path, "--resume")[0] == 0
    steps, adam_steps = progress() - before
    assert steps == 8 and 0 < adam_steps <= 10 and (tmp_path / "best.pt").exists()


@pytest.mark.parametrize(
    ("first_bar", "number"),
    [(None, signal.SIGINT), ("wrench", signal.SIGTERM), ("clone: epochs", signal.SIGINT), ("rigid", signal.SIGINT)],
)
def test_an_overwriting_training_resumes_from_any_stage_and_only_then_replaces(
    first_bar, number, trained, stc_mpm, tmp_path, monkeypatch
):
    """With no bar, the signal comes before the first file is written."""
    out, method = shutil.copytree(trained, tmp_path / "my training"), "bar" if first_bar else "write_plan"
    plain = getattr(TrainingLog, method)

    def stopping(log, first, *others, **keys):
        if not first_bar or first.startswith(first_bar):
            signal.raise_signal(number)
        return plain(log, first, *others, **keys)

    with monkeypatch.context() as patch:
        patch.setattr(TrainingLog, method, stopping)
        other = ["train.finetune.steps=16", "--seed", 1]
        code, output = stc_mpm("train", *TASK, *BUDGET, *other, "--out", out, "--overwrite")
    assert code == 128 + number and contents(trained).items() < contents(out).items()
    suggested = shlex.split(output.split("Carry on with: stc-mpm")[1])
    assert stc_mpm(*suggested, "--threads", 1, "--device", "cpu")[0] == 0
    assert summary(out)["steps"] == {"wrench": 10, "clone": 40, "rigid": 64, "finetune": 16}
    assert not (out / "unfinished").exists() and (out / "best.pt").read_bytes() != (trained / "best.pt").read_bytes()


def test_resuming_refuses_steps_for_a_stage_that_the_training_does_not_have(stc_mpm, tmp_path):
    assert stc_mpm("train", *TASK, *BUDGET, "--stage", "wrench", "--out", tmp_path)[0] == 0
    with pytest.raises(ValueError, match=r"cannot change train\.finetune\.steps.*--init-checkpoint"):
        resumed_plan(tmp_path, "cut_tofu", None, ["train.finetune.steps=64"])


def test_a_training_of_release_0_2_opens_and_resumes(stc_mpm, tmp_path):
    folder = shutil.copytree(Path(__file__).parent / "stored/training_v1", tmp_path / "training")
    actions = load_policy(folder / "latest.pt")(np.linspace(-1, 1, 41))
    np.testing.assert_allclose(actions, json.loads((folder / "actions.json").read_text()), atol=1e-5)
    assert stc_mpm("train", "cut_tofu", "train.finetune.steps=40", "--out", folder, "--resume", "--threads", 1)[0] == 0
    assert summary(folder)["steps"] == {"wrench": 10, "clone": 40, "rigid": 64, "finetune": 40}


def test_a_failed_write_leaves_the_old_checkpoint(trained, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = Path(shutil.copy(trained / "clone.pt", tmp_path))
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(ValueError, match="No space"):
        save_checkpoint(path, load_checkpoint(trained / "rigid.pt"))
    assert path.read_bytes() == (trained / "clone.pt").read_bytes() and list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["cut_tofu"], "--overwrite"),
        (["cut_tofu", "--resume", "--seed", 5], "cannot change train.seed"),
        (["cut_tofu", "--resume", "duration=1"], "cannot change duration"),
        (["cut_tofu", "--resume", "train.rigid.steps=640"], "cannot change train.rigid.steps"),
        (["cut_tofu", "--resume", "--agent", "paper"], "than --agent paper"),
        ([*TASK, "--overwrite", "train.vary={scene.bodies.tofu.shape.box.0: [-2, -1]}"], "shape.box"),
        ([*TASK[:-1], *BUDGET, "--overwrite", "--stage", "rigid"], "no rigid stage"),
        (
            [*TASK, "--overwrite", "rewards.time.func=stc_mpm_sim.terms.observations.joint_positions"],
            "rewards.time gave",
        ),
        (["cut_wax", "--resume"], "a training of cut_tofu"),
        (["cut_tofu", "--overwrite", "train.ppo.clip=1"], "train.ppo.clip"),
        (["cut_tofu", "--overwrite", "train.rigid.worlds=0"], "train.rigid.worlds"),
        (["cut_tofu", "--overwrite", "--stage", "warmup"], "wrench, clone, rigid, finetune"),
        (["cut_tofu", "--overwrite", "--agent", "dqn"], "flow, paper, physics, ppo, sac, scratch"),
        (["cut_tofu", "--overwrite", "script=null", "--agent", "ppo"], "no `script`"),
        (["knife_test", "--overwrite"], "needs `actions`"),
    ],
)
def test_bad_input_is_refused_and_leaves_the_results(trained, stc_mpm, arguments, cause):
    before = {path: path.read_bytes() for path in trained.iterdir()}
    code, output = stc_mpm("train", *arguments, "--out", trained)
    assert code == 2 and cause in output
    assert before == {path: path.read_bytes() for path in trained.iterdir()}


def test_a_task_with_no_script_trains_from_scratch_in_both_kinds_of_world(stc_mpm, tmp_path):
    code, output = stc_mpm("train", *TASK, "script=null", *BUDGET, "--out", tmp_path / "run")
    assert code == 0, output
    standing = load_checkpoint(tmp_path / "run/latest.pt").standing
    assert standing.finished == ["wrench", "rigid", "finetune"] and standing.steps["rigid"] == 64


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_only_sound_checkpoints_load_and_none_runs_code(trained, stc_mpm, tmp_path):
    torch.save({"format_version": 1, "networks": MakesFolder(tmp_path / "ran")}, tmp_path / "code.pt")
    torch.save({"format_version": 2}, tmp_path / "newer.pt")
    (tmp_path / "short.pt").write_bytes((trained / "best.pt").read_bytes()[:1000])
    for name, cause in {"code": "damaged", "newer": "format_version 2", "short": "damaged", "no": "no trained"}.items():
        code, output = stc_mpm("eval", "cut_tofu", "--policy", tmp_path / f"{name}.pt")
        assert code == 2 and cause in output
    assert not (tmp_path / "ran").exists()


def test_onnx_gives_the_policys_actions_from_raw_observations(trained, stc_mpm, tmp_path):
    from onnx.reference import ReferenceEvaluator

    command = ["export", trained / "best.pt", "--out", tmp_path / "policy.onnx"]
    assert [stc_mpm(*command)[0] for _ in range(2)] == [0, 2]
    policy = load_policy(trained / "best.pt")
    normaliser = policy.networks.observation_normaliser
    observations = (normaliser.mean + normaliser.scale * torch.randn(5, 41)).numpy()
    (actions,) = ReferenceEvaluator(str(tmp_path / "policy.onnx")).run(["action"], {"observation": observations})
    np.testing.assert_allclose(actions, policy(observations), atol=1e-6)
    assert np.ptp(actions, axis=0).min() > 1e-4
    assert_says_how_to_act(tmp_path / "policy.onnx")


def assert_says_how_to_act(path):
    metadata = {entry.key: json.loads(entry.value) for entry in pytest.importorskip("onnx").load(path).metadata_props}
    assert metadata["control_period"] == 0.02 and metadata["actions"] == {"arm": 6}
    assert metadata["action_scales"]["arm"]["scale"] == pytest.approx([0.25 * 0.02] * 3 + [0.02] * 3)


def test_an_older_checkpoint_takes_its_control_period_and_scales_from_its_task(stc_mpm, tmp_path):
    stored = Path(__file__).parent / "stored" / "training_v1" / "latest.pt"
    assert stc_mpm("export", stored, "--out", tmp_path / "policy.onnx")[0] == 0
    assert_says_how_to_act(tmp_path / "policy.onnx")
    assert find_control(load_checkpoint(stored), tmp_path / "task.yaml") == {}


def test_two_ranks_end_with_the_same_weights_and_normalisers(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    # The ranks meet through a file, so that torchrun opens no port of its own.
    meeting = ["--rdzv-backend=c10d", "--rdzv-conf=store_type=file", f"--rdzv-endpoint={tmp_path}/meeting"]
    torchrun = [BIN / "torchrun", "--nproc-per-node=2", *meeting, "--local-addr=127.0.0.1", "--no-python"]
    settings = ["train.ppo.kl_threshold=0.001", "train.rigid.learning_rate=0.003", "--out", tmp_path / "out"]
    result = subprocess.run(
        [*torchrun, BIN / "stc-mpm", "train", *TASK, *BUDGET, *settings],
        env=os.environ | {"TORCH_DISABLE_SHARE_RDZV_TCP_STORE": "1"},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    digests = re.findall(r"rank \d ends with weights and normalisers (\w+)", result.stdout)
    assert digests == [load_checkpoint(tmp_path / "out/latest.pt").networks.digest()] * 2
    stops = EventAccumulator(str(tmp_path / "out")).Reload().Scalars("rigid Stats/KL stops")
    assert [point.step for point in stops] == [32, 64] and all(0 < point.value < 10 for point in stops)


def test_the_example_of_a_users_task(stc_mpm, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES / "own_task")
    task = EXAMPLES / "own_task/score_banana.yaml"
    assert '"success_rate": 1.0' in stc_mpm("eval", task, "--episodes", 1, "--json")[1]
    assert stc_mpm("train", task, *BUDGET, "train.validation_episodes=1", "--stage", "rigid", "--out", tmp_path)[0] == 0
    assert summary(tmp_path)["finished"] == ["wrench", "rigid"]


def test_the_example_of_a_users_skrl_script(monkeypatch, capsys, tmp_path):
    import runpy

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["own_skrl_script.py", "32", *TASK[1:3]])
    runpy.run_path(str(EXAMPLES / "own_skrl_script.py"))
    losses = np.array(capsys.readouterr().out.split("value losses:")[1].split(), float)
    assert len(losses) == 2 and np.isfinite(losses).all()
