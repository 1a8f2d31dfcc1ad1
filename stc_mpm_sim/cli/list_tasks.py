"""stc-mpm list"""

from omegaconf import OmegaConf

from stc_mpm_sim.core.catalog import shipped_tasks


def list_tasks() -> None:
    """List the shipped tasks."""
    tasks = shipped_tasks()
    width = max(map(len, tasks))
    for name, path in tasks.items():
        print(f"{name:{width}}  {OmegaConf.select(OmegaConf.load(path), 'description')}")
