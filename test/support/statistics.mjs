/** The chance that a correct filter fails one check. Even ten thousand checks are then safe. */
const FAILURE_CHANCE = 1e-8;

/** By the Chernoff bound, a count with this mean strays as far as `count` with at most this chance. */
function tailChance(mean, count) {
  return Math.exp(count - mean - (count > 0 ? count * Math.log(count / mean) : 0));
}

/** The most hits in `trials` that sampling error explains, if each has chance `rate` or less. */
export function mostHits(trials, rate) {
  let hits = Math.ceil(trials * rate);
  while (tailChance(trials * rate, hits + 1) > FAILURE_CHANCE) hits++;
  return hits;
}

/** The fewest hits in `trials` that sampling error explains, if each has chance `rate` or more. */
export function fewestHits(trials, rate) {
  let hits = Math.floor(trials * rate);
  while (hits > 0 && tailChance(trials * rate, hits - 1) > FAILURE_CHANCE) hits--;
  return hits;
}

/** How many of `keys` a filter answers yes to. */
export function hits(filter, keys) {
  const answers = filter.mightContainMany(keys);
  let total = 0;
  for (let index = 0; index < answers.length; index++) total += answers[index];
  return total;
}
