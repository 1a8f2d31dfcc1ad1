format_version: 2
description: Two grips pull a bar of peanut brittle apart at 20 mm/s.
duration: 0.2
control_period: 0.002
scene:
  cell_size: 0.004
  gravity: [0, 0, 0]
  table: null
  bodies:
    sample:
      shape: {box: [0.096, 0.016, 0.016]}
      material: {preset: peanut_brittle, damage: {model: phase_field}}
      grips:
        left:
          shape: {box: [0.016, 0.1, 0.1]}
          position: [-0.048, 0, 0]
          path: [{time: 0, position: [0, 0, 0]}, {time: 1, position: [-0.01, 0, 0]}]
        right:
          shape: {box: [0.016, 0.1, 0.1]}
          position: [0.048, 0, 0]
          path: [{time: 0, position: [0, 0, 0]}, {time: 1, position: [0.01, 0, 0]}]
