# The stiffest cubic perovskite, by CHGNet. docs/config.md lists every setting.
library:
  prototype: perovskite
  sites:
    A: [Li, Na, K, Rb, Cs, Mg, Ca, Sr, Ba, Sc, Y, La, Ce, Nd, Ag, Cd, Tl, Pb, Bi, In]
    B: [Mg, Al, Si, Sc, Ti, V, Cr, Mn, Fe, Co, Ni, Cu, Zn, Ga, Ge, Zr, Nb, Mo, Ru, Rh, Sn, Sb, Hf, Ta, W]
    X: [O, F]
objectives:
  bulk_modulus: maximize
constraints:
  formation_energy: {max: -1.0}
oracles:
  - {kind: chgnet}
search: {budget: 60, batch: 10}
