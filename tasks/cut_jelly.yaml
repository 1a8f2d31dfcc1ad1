format_version: 2
description: An FR3 cuts a tall jelly in two, and the halves wobble.
duration: 4.0
scene:
  cell_size: 0.006
  table: {friction: 0.6}
  bodies:
    jelly:
      shape: {box: [0.048, 0.06, 0.048]}
      position: [0.5, 0]  # no z, so any shape rests on the table
      material: {preset: jelly, law: corotated}
  tools:
    knife:
      shape: {blade: {length: 0.16, height: 0.055, thickness: 0.002, bevel: 0.01}}
      edge: {model: cohesive}
      handle: [0.1, 0.018, 0.02]
      mass: 0.15
      friction: 0.2
  robot:
    holds: knife
    grip: {force: 70}
actions:
  arm: {func: stc_mpm_sim.terms.actions.CartesianIncrements}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
  cut_target: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: jelly}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: jelly}}
  tool_offset: {func: stc_mpm_sim.terms.observations.tool_offset, params: {body: jelly, tool: knife}}
  command_offset: {func: stc_mpm_sim.terms.observations.command_offset, params: {body: jelly}}
  succeeded: {func: stc_mpm_sim.terms.observations.succeeded}
rewards:
  alignment: {func: stc_mpm_sim.terms.rewards.Alignment, weight: 20, params: {body: jelly, tool: knife}}
  progress: {func: stc_mpm_sim.terms.rewards.CutProgress, weight: 5, params: {body: jelly}}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.2, params: {tool: knife}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
  body_travel: {func: stc_mpm_sim.terms.rewards.BodyTravel, weight: -50, params: {body: jelly}}
  time: {func: stc_mpm_sim.terms.rewards.elapsed, weight: -1}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped, weight: -5}  # more than the time that it saves
terminations:
  finished: {func: stc_mpm_sim.terms.cutting.cut_finished, params: {body: jelly, tool: knife}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  placement: {func: stc_mpm_sim.terms.events.scatter_body, params: {body: jelly, shift: 0.01, yaw: 0.1}}
success: {func: stc_mpm_sim.terms.cutting.cut_in_two, params: {body: jelly}}
script: {func: stc_mpm_sim.terms.scripts.StraightCuts, params: {body: jelly, speed: 0.1}}
