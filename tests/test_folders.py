"""No command overwrites what it was not asked to."""

from datetime import datetime
from types import SimpleNamespace

import pytest

from stc_mpm_sim.cli import folders, run_folder
from stc_mpm_sim.cli.folders import ResultsFolder
from stc_mpm_sim.core.errors import InputError

OUTPUTS = ("task.yaml", "summary.json", "frame_*.npz")
TRAINING = ("task.yaml", "train.yaml", "summary.json", "*.pt")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def write(folder, *names):
    for name in names:
        (folder / name).write_text(name)


def test_commands_that_start_in_the_same_second_get_their_own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(folders, "datetime", SimpleNamespace(now=lambda: datetime(2030, 1, 1)))
    waiting = [ResultsFolder(None, "cut", OUTPUTS, overwrite=False) for _ in range(3)]
    assert len({one.open() for one in waiting}) == 3


def test_the_second_of_two_commands_with_one_out_is_refused(tmp_path):
    first, second = (ResultsFolder(tmp_path / "out", "cut", OUTPUTS, overwrite=False) for _ in range(2))
    with first.writing() as folder:
        with pytest.raises(InputError, match="another command is writing"), second.writing():
            pass
        write(folder, "task.yaml", "summary.json")
    with pytest.raises(InputError, match="already holds"), second.writing():
        pass
    assert sorted(contents(tmp_path / "out")) == ["summary.json", "task.yaml"]


def test_overwriting_removes_earlier_results_and_nothing_else(tmp_path):
    write(tmp_path, "task.yaml", "summary.json", "frame_1.npz", "notes.txt", "banana.obj")
    with pytest.raises(InputError, match="--overwrite"):
        ResultsFolder(tmp_path, "cut", OUTPUTS, overwrite=False)
    with ResultsFolder(tmp_path, "cut", OUTPUTS, overwrite=True).writing() as folder:
        (folder / "task.yaml").write_text("new")
        assert (tmp_path / "task.yaml").read_text() == "task.yaml" and (tmp_path / "frame_1.npz").exists()
    assert contents(tmp_path) == {"banana.obj": "banana.obj", "notes.txt": "notes.txt", "task.yaml": "new"}


@pytest.mark.parametrize("overwrite", [False, True])
def test_a_task_that_the_user_wrote_is_never_replaced(overwrite, tmp_path):
    write(tmp_path, "task.yaml", "banana.obj")
    with pytest.raises(InputError, match="no result of this command"):
        ResultsFolder(tmp_path, "cut", OUTPUTS, overwrite=overwrite)


@pytest.mark.parametrize(
    ("outputs", "present", "cause"),
    [
        (TRAINING, ("task.yaml", "train.yaml"), "task.yaml that is no result"),
        (run_folder.OUTPUTS, ("task.yaml", "wrench.csv"), "task.yaml that is no result"),
        (run_folder.OUTPUTS, ("wrench.csv",), "wrench.csv that is no result"),
        (run_folder.OUTPUTS, ("task.yaml", "summary.json", "latest.pt"), "results of `stc-mpm train`"),
        (TRAINING, ("task.yaml", "summary.json", "particles.npz"), "results of `stc-mpm run`"),
    ],
)
def test_overwriting_spares_a_users_inputs_and_another_commands_results(outputs, present, cause, tmp_path):
    write(tmp_path, *present)
    with pytest.raises(InputError, match=cause):
        ResultsFolder(tmp_path, "cut", outputs, overwrite=True)


@pytest.mark.parametrize("out", ["notes.txt", "notes.txt/inner", "dangling", "x" * 300])
def test_a_folder_that_cannot_be_made_is_explained(out, tmp_path):
    write(tmp_path, "notes.txt")
    (tmp_path / "dangling").symlink_to("nowhere")
    with pytest.raises(InputError, match="cannot write"):
        ResultsFolder(tmp_path / out, "cut", OUTPUTS, overwrite=False).open()
