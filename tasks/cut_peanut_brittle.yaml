format_version: 2
description: An FR3 presses a thick knife into a slab of peanut brittle, which cracks ahead of the edge.
base: cut_tofu
scene:
  cell_size: 0.004
  max_speed: null
  bodies:
    tofu: null
    brittle:
      shape: {box: [0.024, 0.064, 0.04]}
      position: [0.5, 0]  # no z, so any shape rests on the table
      material:
        preset: peanut_brittle
        toughness: 1  # the low end of the guess, where a crack outruns the edge most
        damage: {model: phase_field, compressive_strength: 1.5e5}  # a guess: ten times its strength in tension
  tools:
    knife:
      shape: {blade: {thickness: 0.003, bevel: 0.02}}
events:
  placement: {params: {shift: 0.01, yaw: 0.1}}
  toughness: null
success: {params: {crumbs: 0.02}}
