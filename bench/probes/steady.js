// Parses, sorts, matches and allocates. Prints the milliseconds of the rounds after the warm-up.
/* global console, performance */
function round(seed) {
  const records = Array.from({ length: 2000 }, (_, id) => ({
    id,
    name: `user-${(id * seed) % 997}@example.org`,
    score: (id * 7919 + seed) % 1009,
  }));
  const totals = new Map();
  for (const { name, score } of JSON.parse(JSON.stringify(records)).sort(
    (a, b) => a.score - b.score,
  )) {
    const key = /\d+/.exec(name)[0];
    totals.set(key, (totals.get(key) ?? 0) + score);
  }
  return totals.size;
}

for (let seed = 0; seed < 100; seed++) round(seed);
const start = performance.now();
for (let seed = 0; seed < 500; seed++) round(seed);
console.log(performance.now() - start);
