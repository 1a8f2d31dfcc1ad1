format_version: 2
description: An FR3 scores soft meat 15 mm deep. The meat dents first, by more the tougher it is, and that is hidden.
base: cut_to_stone
replace: [scene.bodies, scene.vary]
scene:
  bodies:
    meat:
      shape: {box: [0.04, 0.04, 0.05]}
      position: [0.5, 0]
      fixed_below: 0.0  # stuck to the board
      material: {youngs_modulus: 2.0e4, poisson_ratio: 0.4, density: 1060, toughness: 150, strength: 1.0e6}  # guesses
  robot:
    start: {position: [0.5, 0, 0.052]}
observations:
  tool_offset: null  # it is from the centroid, which sinks with the dent and so would give that away
  tool_pose: {func: stc_mpm_sim.terms.observations.tool_pose, params: {tool: knife}}
rewards:
  nearness: {params: &aim {region: null, depth: 0.015}}
terminations:
  overshot: {params: *aim}
events:
  toughness: {params: {factor: 6}}
success: {params: *aim}
script: {params: *aim}
