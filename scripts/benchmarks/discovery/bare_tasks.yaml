# Tasks of the other files, given only their formulas: no sites, no structures and so no MLIP.
bare_double_perovskites:
  {table: double_perovskites, inputs: [formula], label: gap_gllbsc, goal: [1.2, 1.6],
   hit: "1.2 <= gap_gllbsc <= 1.6", batch: 10, budget: 60}
bare_vacancy_oxides:
  {table: abo3_oxides, inputs: [formula], label: e_vacancy, goal: [2.5, 5.0], constraints: {stability: [null, 0.025]},
   hit: "2.5 <= e_vacancy <= 5.0 and stability <= 0.025", batch: 10, budget: 60}
bare_direct_gap_perovskites:
  {table: castelli_perovskites, inputs: [formula], label: dir_gap, goal: [3.0, 5.0],
   hit: "3.0 <= dir_gap <= 5.0", batch: 10, budget: 60}
