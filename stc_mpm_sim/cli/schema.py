"""stc-mpm schema"""


def schema() -> None:
    """Print the JSON Schema of task files, for an editor to complete and check their keys."""
    from stc_mpm_sim.envs.task_schema import task_schema

    print(task_schema())
