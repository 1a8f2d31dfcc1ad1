format_version: 2
description: An FR3 dices a block of potato into nine, on a spiked board that holds it down.
duration: 15.0
scene:
  cell_size: 0.0075
  mass_scale: 25  # potato is stiff; a run reports its inertia against the cutting force
  bodies:
    potato:
      shape: {box: [0.045, 0.045, 0.03]}
      position: [0.5, 0]
      orientation: [0, 0, -0.7854]  # so that the wrist turns 45° each way
      fixed_below: 0.0  # the fixture: potato grips a blade hard enough to lift with it
      material: {preset: potato}
  tools:
    knife:
      shape: {blade: {length: 0.14, height: 0.045, thickness: 0.0015, bevel: 0.015}}
      edge: {model: cohesive}
      handle: [0.1, 0.018, 0.012]
      mass: 0.15
      friction: 0.2
  robot:
    holds: knife
    grip: {force: 70, pad_length: 0.05}
actions:
  arm: {func: stc_mpm_sim.terms.actions.CartesianIncrements}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
  cut_target: {func: stc_mpm_sim.terms.observations.cut_target, params: {body: potato}}
  pieces: {func: stc_mpm_sim.terms.cutting.piece_count, params: {body: potato}}
rewards:
  pieces: {func: stc_mpm_sim.terms.rewards.DiceMade, weight: 1, params: {body: potato, pieces: 9}}
  success: {func: stc_mpm_sim.terms.rewards.SuccessBonus, weight: 10}
  force: {func: stc_mpm_sim.terms.rewards.tool_impulse, weight: -0.02, params: {tool: knife}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}
terminations:
  finished: {func: stc_mpm_sim.terms.cutting.cut_finished, params: {body: potato, tool: knife}}
  dropped: {func: stc_mpm_sim.terms.cutting.tool_dropped}
events:
  placement: {func: stc_mpm_sim.terms.events.scatter_body, params: {body: potato, shift: 0.01, yaw: 0.1}}
success: {func: stc_mpm_sim.terms.cutting.diced, params: {body: potato, pieces: 9}}
script:
  func: stc_mpm_sim.terms.scripts.StraightCuts
  params:
    body: potato
    speed: 0.03
    cuts: [[-0.0075, 0], [0.0075, 0], [-0.0075, 1.5708], [0.0075, 1.5708]]
