format_version: 2
description: An FR3 presses a thick knife into a slab of peanut brittle, which cracks ahead of the edge.
duration: 4.0
scene:
  cell_size: 0.004
  table: {friction: 0.6}
  bodies:
    brittle:
      shape: {box: [0.024, 0.064, 0.04]}
      position: [0.5, 0]  # no z, so any shape rests on the table
      material:
        preset: peanut_brittle
        toughness: 1  # the low end of the guess, where a crack outruns the edge most
        damage: {model: phase_field, compressive_strength: 1.5e5}  # a guess: ten times its strength in tension
  tools:
    knife:
      shape: {blade: {length: 0.16, height: 0.045, thickness: 0.003, bevel: 0.02}}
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
  cut_target: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: brittle}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: brittle}}
  tool_offset: {func: stc_mpm_sim.terms.observations.tool_offset, params: {body: brittle, tool: knife}}
  command_offset: {func: stc_mpm_sim.terms.observations.command_offset, params: {body: brittle}}
  succeeded: {func: stc_mpm_sim.terms.observations.succeeded}
rewards:
  alignment: {func: stc_mpm_sim.terms.rewards.Alignment, weight: 20, params: {body: brittle, tool: knife}}
  progress: {func: stc_mpm_sim.terms.rewards.CutProgress, weight: 5, params: {body: brittle}}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.2, params: {tool: knife}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
  body_travel: {func: stc_mpm_sim.terms.rewards.BodyTravel, weight: -50, params: {body: brittle}}
  time: {func: stc_mpm_sim.terms.rewards.elapsed, weight: -1}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped, weight: -5}  # more than the time that it saves
terminations:
  finished: {func: stc_mpm_sim.terms.cutting.cut_finished, params: {body: brittle, tool: knife}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  placement: {func: stc_mpm_sim.terms.events.scatter_body, params: {body: brittle, shift: 0.01, yaw: 0.1}}
success: {func: stc_mpm_sim.terms.cutting.cut_in_two, params: {body: brittle, crumbs: 0.02}}
script: {func: stc_mpm_sim.terms.scripts.StraightCuts, params: {body: brittle, speed: 0.05}}
