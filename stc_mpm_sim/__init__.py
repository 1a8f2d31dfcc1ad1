"""STC-MPM: robots that cut, simulated with the material point method."""

import gymnasium

from stc_mpm_sim.core.catalog import environment_id, shipped_tasks

for _name in shipped_tasks():
    gymnasium.register(
        environment_id(_name),
        "stc_mpm_sim.envs.env:TaskEnv",
        vector_entry_point="stc_mpm_sim.envs.vector_env:make_vector_env",
        kwargs={"task": _name},
    )
