format_version: 2
description: An FR3 wedges a thick knife through a block of wax, which yields and keeps the shape of the bevel.
duration: 4.0
scene:
  cell_size: 0.005
  table: {friction: 0.6}
  bodies:
    wax:
      shape: {box: [0.04, 0.06, 0.03]}
      position: [0.5, 0]  # no z, so any shape rests on the table
      material: {preset: wax}
  tools:
    knife:
      shape: {blade: {length: 0.16, height: 0.045, thickness: 0.005, bevel: 0.012}}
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
  cut_target: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: wax}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: wax}}
  tool_offset: {func: stc_mpm_sim.terms.observations.tool_offset, params: {body: wax, tool: knife}}
  command_offset: {func: stc_mpm_sim.terms.observations.command_offset, params: {body: wax}}
  succeeded: {func: stc_mpm_sim.terms.observations.succeeded}
rewards:
  alignment: {func: stc_mpm_sim.terms.rewards.Alignment, weight: 20, params: {body: wax, tool: knife}}
  progress: {func: stc_mpm_sim.terms.rewards.CutProgress, weight: 5, params: {body: wax}}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.2, params: {tool: knife}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
  body_travel: {func: stc_mpm_sim.terms.rewards.BodyTravel, weight: -50, params: {body: wax}}
  time: {func: stc_mpm_sim.terms.rewards.elapsed, weight: -1}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped, weight: -5}  # more than the time that it saves
terminations:
  finished: {func: stc_mpm_sim.terms.cutting.cut_finished, params: {body: wax, tool: knife}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  placement: {func: stc_mpm_sim.terms.events.scatter_body, params: {body: wax, shift: 0.01, yaw: 0.1}}
success: {func: stc_mpm_sim.terms.cutting.cut_in_two, params: {body: wax}}
script: {func: stc_mpm_sim.terms.scripts.StraightCuts, params: {body: wax, speed: 0.05}}
