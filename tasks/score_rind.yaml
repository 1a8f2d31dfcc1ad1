format_version: 2
description: An FR3 cuts through a melon's rind, whose thickness is hidden, and stops as it feels the soft flesh.
base: cut_to_stone
replace: [scene.bodies, scene.vary]
duration: 1.2
scene:
  bodies:
    melon:
      shape: {box: [0.04, 0.04, 0.04]}
      position: [0.5, 0]
      fixed_below: 0.0  # stuck to the board
      material: {youngs_modulus: 8.0e5, poisson_ratio: 0.35, density: 1000, toughness: 200, strength: 2.0e6}  # guesses
      regions:
        flesh:
          shape: {box: [0.05, 0.05, 0.056]}
          position: [0, 0, -0.02]  # on the base, so that its upper half is in the body
          material: {youngs_modulus: 4.0e5, poisson_ratio: 0.35, density: 1000, toughness: 20, strength: 1.0e6}
  vary:
    scene.bodies.melon.regions.flesh.shape.box.2: [0.04, 0.072]  # a rind of 4 to 20 mm
  robot:
    start: {position: [0.5, 0, 0.042]}
actions:
  arm: {params: {max_speed: 0.06}}
rewards:
  nearness: {params: &aim {region: flesh, depth: 0.002}}
  overshot:  # no stone is there to stop the knife
    func: stc_mpm_sim.terms.stopping.Overshot
    weight: -5
    params: {<<: *aim, body: "${stc.first:scene.bodies}", tool: knife}
terminations:
  overshot: {params: *aim}
  withdrawn: {func: stc_mpm_sim.terms.stopping.Withdrawn, params: {tool: knife}}  # a knife at rest feels no rind
success: {params: *aim}
script: {params: {<<: *aim, speed: 0.025}}  # any faster, and the arm's lag would carry it past
