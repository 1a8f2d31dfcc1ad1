format_version: 2
description: Miehe's single-edge-notched tension test, a steel plate 1 mm square in plane strain.
duration: 0.14
control_period: 0.001
scene:
  cell_size: 7.5e-6
  plane_strain: true
  gravity: [0, 0, 0]
  table: null
  mass_scale: 1.0e9  # sound then crosses the plate in 5 ms
  max_speed: 0.015
  rigid_step: 0.001
  bodies:
    sample:
      shape: {box: [0.001005, 7.5e-6, 0.00102]}  # whole cells, with one in each grip
      notch: {orientation: [-1.5707963268, 0, 1.5707963268]}  # from the −x side to the middle
      material:
        preset: peanut_brittle
        youngs_modulus: 2.1e11
        poisson_ratio: 0.3
        density: 7800
        toughness: 2700
        strength: 0
        damage: {model: phase_field, length: 1.5e-5, residual_stiffness: 1.0e-6}
      grips:
        bottom:
          shape: {box: [0.002, 0.001, 1.5e-5]}
          position: [0, 0, -0.00051]
          path: [{time: 0, position: [0, 0, 0]}, {time: 0.14, position: [0, 0, -4.2e-6]}]
        top:
          shape: {box: [0.002, 0.001, 1.5e-5]}
          position: [0, 0, 0.00051]
          path: [{time: 0, position: [0, 0, 0]}, {time: 0.14, position: [0, 0, 4.2e-6]}]
