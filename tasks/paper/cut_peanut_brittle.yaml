format_version: 2
description: cut_peanut_brittle with the MG-CD-MPM paper's joint actions and rewards, and a slab that stays put.
duration: 5.0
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
  arm: {func: stc_mpm_sim.terms.actions.JointTargets}
  hand: {func: stc_mpm_sim.terms.actions.GripperWidth}
observations:
  joint_positions: {func: stc_mpm_sim.terms.observations.joint_positions}
  joint_velocities: {func: stc_mpm_sim.terms.observations.joint_velocities}
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
  coverage: {func: stc_mpm_sim.terms.cutting.Coverage, params: {body: brittle}}
rewards:
  separated: {func: stc_mpm_sim.terms.paper.NewlySeparated, weight: 0.1, params: {body: brittle}}
  distance: {func: stc_mpm_sim.terms.paper.distance_to_centre, weight: -0.05, params: {body: brittle, tool: knife}}
  effort: {func: stc_mpm_sim.terms.paper.joint_speed, weight: -1.0e-3, params: {power: 2}}
  board: {func: stc_mpm_sim.terms.rewards.rigid_impulse, weight: -0.2}  # not among the paper's
success: {func: stc_mpm_sim.terms.cutting.cut_in_two, params: {body: brittle, crumbs: 0.02}}
script: {func: stc_mpm_sim.terms.paper.JointStroke, params: {body: brittle}}
