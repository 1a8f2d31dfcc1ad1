"""The laws that a material can name. A new one is a line here; their order means nothing."""

from stc_mpm_sim.materials import brittle, corotated, granular, neo_hookean, viscoplastic

SHIPPED_LAWS = (
    neo_hookean.NeoHookean,
    corotated.Corotated,
    brittle.Brittle,
    granular.Granular,
    viscoplastic.Viscoplastic,
)
